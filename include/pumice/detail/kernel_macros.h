/* What kernel.h's macros expand to: the body as an inline function, a loop over it for each instruction set,
 * and a pumice_kernel that describes them. */
#ifndef PUMICE_DETAIL_KERNEL_MACROS_H
#define PUMICE_DETAIL_KERNEL_MACROS_H

#include <pumice/detail/kernel_types.h>
#include <pumice/detail/lists.h>

/* The formatter cannot follow macros that hold parts of declarations, and types and names take no
 * parentheses. */
/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses) */

/* Exact arithmetic, whatever the command line says. GCC takes it as an attribute and Clang as a pragma. */
#if !defined(__clang__) && defined(__SANITIZE_ADDRESS__) /* whose checks leave nothing to vectorise */
#define PUMICE_EXACT_ATTRIBUTE __attribute__((optimize("no-fast-math", "fp-contract=off")))
#define PUMICE_EXACT_PRAGMA
#elif !defined(__clang__)
#define PUMICE_EXACT_ATTRIBUTE \
    __attribute__((optimize("O3", "no-fast-math", "no-math-errno", "no-trapping-math", "fp-contract=off", \
                            "no-loop-unroll-and-jam"))) /* it would move a reduction's lanes out of registers */
#define PUMICE_EXACT_PRAGMA
#elif defined(__FAST_MATH__) && defined(__x86_64__)
/* Here the code generator fuses all that it may; only strict exceptions stop it. */
#define PUMICE_EXACT_ATTRIBUTE
#define PUMICE_EXACT_PRAGMA \
    _Pragma("float_control(precise, on)") _Pragma("float_control(except, on)") _Pragma("clang fp contract(off)")
#else
#define PUMICE_EXACT_ATTRIBUTE
#define PUMICE_EXACT_PRAGMA _Pragma("clang fp contract(off) reassociate(off)")
#endif

#define PUMICE_UNUSED __attribute__((unused))
#define PUMICE_INLINE static inline __attribute__((always_inline, unused)) PUMICE_EXACT_ATTRIBUTE

/* `restrict` goes on the loop's parameters alone. On the body's it would hold only within one index, and GCC would
 * forget the loop's. */
#ifdef __cplusplus
#define PUMICE_ASSERT static_assert
extern "C++" template <typename type> type pumice_as_passed(type);
#define PUMICE_UNQUALIFIED(type) decltype(pumice_as_passed(*(__typeof__(type) *)0))
#else
#define PUMICE_ASSERT _Static_assert
#define PUMICE_UNQUALIFIED(type) __typeof__((void)0, *(__typeof__(type) *)0)
#endif

/* Shared definitions. */

static const pumice_shared_text *pumice_shared_texts PUMICE_UNUSED;

#define PUMICE_SHARE_TEXT(name, ...) \
    static pumice_shared_text name##_pumice_text = {PUMICE_TEXT(__VA_ARGS__), __COUNTER__, NULL}; \
    __attribute__((constructor)) static void name##_pumice_share(void) \
    { \
        name##_pumice_text.next = pumice_shared_texts; \
        pumice_shared_texts = &name##_pumice_text; \
    }

#define PUMICE_DEFINE_STRUCT(name, ...) \
    PUMICE_SHARE_TEXT(name, typedef struct name __VA_ARGS__ name;) \
    typedef struct name __VA_ARGS__ name

#define PUMICE_DEFINE_FUNCTION(type, name, parameters, ...) \
    PUMICE_SHARE_TEXT(name, type name parameters __VA_ARGS__) \
    PUMICE_INLINE type name parameters { PUMICE_EXACT_PRAGMA __VA_ARGS__ } \
    struct pumice_kernel /* takes the semicolon */

/* The forms that an index and a parameter take. */

#define PUMICE_INDEX_DECLARED(axis, name) , const int64_t name PUMICE_UNUSED
#define PUMICE_INDEX_PASSED(axis, name) , (axis == 0 ? pumice_inner : pumice_index_at(&pumice_at, axis, 0))

#define PUMICE_FIELD(unused, item) PUMICE_ON_PAIR(PUMICE_FIELD_PAIR, item)
#define PUMICE_FIELD_PAIR(type, name) type name;
#define PUMICE_DECLARED(unused, item) PUMICE_ON_PAIR(PUMICE_DECLARED_PAIR, item)
#define PUMICE_DECLARED_PAIR(type, name) , const PUMICE_UNQUALIFIED(type) name PUMICE_UNUSED
#define PUMICE_COPIED(unused, item) PUMICE_ON_PAIR(PUMICE_COPIED_PAIR, item)
#define PUMICE_COPIED_PAIR(type, name) , const __typeof__(type) pumice_copy_of_##name
#define PUMICE_FETCHED(unused, item) PUMICE_ON_PAIR(PUMICE_FETCHED_PAIR, item)
#define PUMICE_FETCHED_PAIR(type, name) , pumice_given->name
#define PUMICE_PASSED(unused, item) PUMICE_ON_PAIR(PUMICE_PASSED_PAIR, item)
#define PUMICE_PASSED_PAIR(type, name) , pumice_copy_of_##name
#define PUMICE_DESCRIBED(unused, item) PUMICE_ON_PAIR(PUMICE_DESCRIBED_PAIR, item)
#define PUMICE_DESCRIBED_PAIR(type, name) {#type, #name, offsetof(pumice_these, name), sizeof(type)},

/* Loops. */

PUMICE_INLINE void pumice_cursor_copy(int rank, const pumice_cursor *from, pumice_cursor *to)
{
    for (int axis = 0; axis < rank; axis++) {
        to->extents[axis] = from->extents[axis];
        to->index[axis] = from->index[axis];
        to->first[axis] = from->first[axis];
        to->step[axis] = from->step[axis];
    }
}

/* The distance from the first index may not fit, though the index does. */
PUMICE_INLINE int64_t pumice_index_at(const pumice_cursor *at, int axis, int64_t ahead)
{
    return (int64_t)((uint64_t)at->first[axis] + (uint64_t)(at->index[axis] + ahead) * (uint64_t)at->step[axis]);
}

PUMICE_INLINE void pumice_cursor_advance(int rank, int64_t along_row, pumice_cursor *at)
{
    at->index[0] += along_row;
    for (int axis = 0; axis + 1 < rank && at->index[axis] == at->extents[axis]; axis++) {
        at->index[axis] = 0;
        at->index[axis + 1]++;
    }
}

/* The body's first parameter is there only so that each of the others can bring its own comma. */
#define PUMICE_DEFINE_BODY(name, type, indices, parameters, ...) \
    enum { name##_pumice_rank = PUMICE_LENGTH indices }; \
    PUMICE_ASSERT(PUMICE_LENGTH indices <= PUMICE_KERNEL_MAX_RANK, "a kernel has at most 7 indices"); \
    typedef struct name##_pumice_arguments { PUMICE_EACH(PUMICE_FIELD, parameters) } name##_pumice_arguments; \
    PUMICE_INLINE type name##_pumice_body(int pumice_nothing PUMICE_UNUSED \
        PUMICE_EACH(PUMICE_INDEX_DECLARED, indices) PUMICE_EACH(PUMICE_DECLARED, parameters)) \
    { PUMICE_EXACT_PRAGMA __VA_ARGS__ }

#define PUMICE_LOOP_PARAMETERS pumice_cursor *pumice_place, int64_t pumice_count, void *pumice_result PUMICE_UNUSED

#define PUMICE_ROW(name, indices, parameters, prefix, inner) \
    for (int64_t pumice_step = 0; pumice_step < pumice_run; pumice_step++) { \
        const int64_t pumice_inner = inner; \
        prefix name##_pumice_body(0 PUMICE_EACH(PUMICE_INDEX_PASSED, indices) PUMICE_EACH(PUMICE_PASSED, parameters)); \
    }

/* The cursor is copied, like the arguments, so that the compiler knows that the body's stores leave it alone. */
#define PUMICE_COPY_CURSOR(name) \
    pumice_cursor pumice_at; \
    pumice_cursor_copy(name##_pumice_rank, pumice_place, &pumice_at); \
    int64_t pumice_done = 0

/* Runs `prefix body(...)` on the rest of the pumice_count indices, a row at a time. */
#define PUMICE_WALK(name, indices, parameters, prefix) \
    while (pumice_done < pumice_count) { \
        const int64_t pumice_first = pumice_index_at(&pumice_at, 0, 0); \
        int64_t pumice_run = pumice_count - pumice_done; \
        int32_t pumice_narrow_step = 0; \
        if (name##_pumice_rank > 1 && pumice_run > pumice_at.extents[0] - pumice_at.index[0]) \
            pumice_run = pumice_at.extents[0] - pumice_at.index[0]; \
        if (__builtin_expect(pumice_at.step[0] == 1, 1)) { \
            PUMICE_ROW(name, indices, parameters, prefix, \
                       pumice_narrow ? (int32_t)pumice_first + pumice_narrow_step++ : pumice_first + pumice_step) \
        } else { \
            PUMICE_ROW(name, indices, parameters, prefix, pumice_index_at(&pumice_at, 0, pumice_step)) \
        } \
        pumice_cursor_advance(name##_pumice_rank, pumice_run, &pumice_at); \
        pumice_done += pumice_run; \
    } \
    for (int pumice_k = 0; pumice_k < name##_pumice_rank; pumice_k++) \
        pumice_place->index[pumice_k] = pumice_at.index[pumice_k]

#define PUMICE_CLONE(name, parameters, isa, narrow, attributes) \
    attributes PUMICE_EXACT_ATTRIBUTE static void name##_pumice_##isa(const void *pumice_arguments, PUMICE_LOOP_PARAMETERS) \
    { \
        PUMICE_EXACT_PRAGMA \
        const name##_pumice_arguments *pumice_given PUMICE_UNUSED = (const name##_pumice_arguments *)pumice_arguments; \
        name##_pumice_loop(narrow, pumice_place, pumice_count, pumice_result PUMICE_EACH(PUMICE_FETCHED, parameters)); \
    }

/* AVX2 cannot convert vectors of 64-bit integers, so its loop is narrow: it counts the last index in 32 bits. */
#if defined(__x86_64__)
#define PUMICE_AVX2_FEATURES "avx2,fma,f16c,bmi2"
#define PUMICE_AVX512_FEATURES PUMICE_AVX2_FEATURES ",avx512f,avx512bw,avx512dq,avx512vl"
#define PUMICE_CLONES(name, parameters) \
    PUMICE_CLONE(name, parameters, baseline, false, ) \
    PUMICE_CLONE(name, parameters, avx2, true, __attribute__((target(PUMICE_AVX2_FEATURES)))) \
    PUMICE_CLONE(name, parameters, avx512, false, __attribute__((target(PUMICE_AVX512_FEATURES))))
#define PUMICE_CLONE_LIST(name) {name##_pumice_baseline, name##_pumice_avx2, name##_pumice_avx512}
#else
#define PUMICE_CLONES(name, parameters) PUMICE_CLONE(name, parameters, baseline, false, )
#define PUMICE_CLONE_LIST(name) {name##_pumice_baseline, NULL, NULL}
#endif

/* The parameter table is inside a function so that its entries can find the struct under a fixed name. */
#define PUMICE_DESCRIBE(name, indices, parameters, body_text, ...) \
    PUMICE_CLONES(name, parameters) \
    static const pumice_kernel_parameter *name##_pumice_parameters(void) \
    { \
        typedef name##_pumice_arguments pumice_these PUMICE_UNUSED; \
        static const pumice_kernel_parameter pumice_table[] = { \
            PUMICE_EACH(PUMICE_DESCRIBED, parameters) {NULL, NULL, 0, 0}}; \
        return pumice_table; \
    } \
    static pumice_kernel_history name##_pumice_history; \
    static const pumice_kernel name##_pumice_kernel PUMICE_UNUSED = { \
        #name, __FILE__, __LINE__, name##_pumice_rank, sizeof(name##_pumice_arguments), PUMICE_CLONE_LIST(name), \
        &name##_pumice_history, PUMICE_TEXT indices, body_text, name##_pumice_parameters, &pumice_shared_texts, \
        __VA_ARGS__}

#define PUMICE_DEFINE_LOOP(name, operation, indices, parameters, ...) \
    PUMICE_DEFINE_BODY(name, void, indices, parameters, __VA_ARGS__) \
    PUMICE_INLINE void name##_pumice_loop(bool pumice_narrow, PUMICE_LOOP_PARAMETERS PUMICE_EACH(PUMICE_COPIED, parameters)) \
    { \
        PUMICE_COPY_CURSOR(name); \
        PUMICE_WALK(name, indices, parameters, ); \
    } \
    PUMICE_DESCRIBE(name, indices, parameters, #__VA_ARGS__, "void", operation, 0, NULL)

/* Launches. `call` sees pumice_axes, pumice_arguments and, where every axis is an extent, pumice_extents. */

#define PUMICE_AXIS(unused, item) PUMICE_SECOND(PUMICE_IF_LIST item, PUMICE_AXIS_OF_1, ~)(item),
#define PUMICE_IF_LIST(...) ~, PUMICE_FOURTH(__VA_ARGS__, PUMICE_AXIS_OF_3, PUMICE_AXIS_OF_2, PUMICE_AXIS_OF_1, ~),
#define PUMICE_FOURTH(a, b, c, d, ...) d
#define PUMICE_AXIS_OF_1(extent) {0, (int64_t)(extent), 1, true}
#define PUMICE_AXIS_OF_2(span) PUMICE_SPAN(PUMICE_UNWRAP span, 1)
#define PUMICE_AXIS_OF_3(span) PUMICE_SPAN(PUMICE_UNWRAP span)
#define PUMICE_SPAN(...) PUMICE_SPAN_NOW(__VA_ARGS__)
#define PUMICE_SPAN_NOW(first, end, step) {(int64_t)(first), (int64_t)(end), (int64_t)(step), false}
#define PUMICE_EXTENT(following, unused) pumice_axes[pumice_last_axis - following].end,
#define PUMICE_AND_IS_EXTENT(axis, unused) & pumice_axes[axis].is_extent

#define PUMICE_WITH_ARGUMENTS(name, range, arguments, call) \
    __extension__({ \
        PUMICE_ASSERT(PUMICE_LENGTH range == name##_pumice_rank, "give one extent for each index of " #name); \
        const int pumice_last_axis = name##_pumice_rank - 1; \
        const pumice_axis pumice_axes[] = {PUMICE_EACH(PUMICE_AXIS, range)}; \
        const int64_t pumice_extents[] PUMICE_UNUSED = {PUMICE_EACH(PUMICE_EXTENT, range)}; \
        const name##_pumice_arguments pumice_arguments = {PUMICE_UNWRAP arguments}; \
        call; \
    })

#define PUMICE_LAUNCH(stream, settings, name, range, arguments, result) \
    PUMICE_WITH_ARGUMENTS(name, range, arguments, \
        const struct pumice_launch_settings *const pumice_settings = (settings); \
        __builtin_expect((pumice_settings == NULL) PUMICE_EACH(PUMICE_AND_IS_EXTENT, range), 1) \
            ? pumice_kernel_launch(stream, &name##_pumice_kernel, pumice_extents, &pumice_arguments, result) \
            : pumice_kernel_launch_over(stream, &name##_pumice_kernel, pumice_axes, &pumice_arguments, result, pumice_settings))

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
