/* Walking the parenthesised lists that kernel.h's macros take. */
#ifndef PUMICE_DETAIL_LISTS_H
#define PUMICE_DETAIL_LISTS_H

#define PUMICE_UNWRAP(...) __VA_ARGS__
#define PUMICE_TEXT(...) #__VA_ARGS__
#define PUMICE_JOIN(a, b) PUMICE_JOIN_NOW(a, b)
#define PUMICE_JOIN_NOW(a, b) a##b

/* `PUMICE_LENGTH (a, b)` is 2. An empty list counts as one empty item. */
#define PUMICE_LENGTH(...) PUMICE_17TH(__VA_ARGS__, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define PUMICE_17TH(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, ...) q

/* m(how many items follow, item) for each item. */
#define PUMICE_EACH(m, list) PUMICE_EACH_OF(PUMICE_LENGTH list, m, PUMICE_UNWRAP list)
#define PUMICE_EACH_OF(length, m, ...) PUMICE_JOIN(PUMICE_EACH_, length)(m, __VA_ARGS__)
#define PUMICE_EACH_1(m, x) m(0, x)
#define PUMICE_EACH_2(m, x, ...) m(1, x) PUMICE_EACH_1(m, __VA_ARGS__)
#define PUMICE_EACH_3(m, x, ...) m(2, x) PUMICE_EACH_2(m, __VA_ARGS__)
#define PUMICE_EACH_4(m, x, ...) m(3, x) PUMICE_EACH_3(m, __VA_ARGS__)
#define PUMICE_EACH_5(m, x, ...) m(4, x) PUMICE_EACH_4(m, __VA_ARGS__)
#define PUMICE_EACH_6(m, x, ...) m(5, x) PUMICE_EACH_5(m, __VA_ARGS__)
#define PUMICE_EACH_7(m, x, ...) m(6, x) PUMICE_EACH_6(m, __VA_ARGS__)
#define PUMICE_EACH_8(m, x, ...) m(7, x) PUMICE_EACH_7(m, __VA_ARGS__)
#define PUMICE_EACH_9(m, x, ...) m(8, x) PUMICE_EACH_8(m, __VA_ARGS__)
#define PUMICE_EACH_10(m, x, ...) m(9, x) PUMICE_EACH_9(m, __VA_ARGS__)
#define PUMICE_EACH_11(m, x, ...) m(10, x) PUMICE_EACH_10(m, __VA_ARGS__)
#define PUMICE_EACH_12(m, x, ...) m(11, x) PUMICE_EACH_11(m, __VA_ARGS__)
#define PUMICE_EACH_13(m, x, ...) m(12, x) PUMICE_EACH_12(m, __VA_ARGS__)
#define PUMICE_EACH_14(m, x, ...) m(13, x) PUMICE_EACH_13(m, __VA_ARGS__)
#define PUMICE_EACH_15(m, x, ...) m(14, x) PUMICE_EACH_14(m, __VA_ARGS__)
#define PUMICE_EACH_16(m, x, ...) m(15, x) PUMICE_EACH_15(m, __VA_ARGS__)

/* m(a, b) if `item` is (a, b), and nothing if it is empty. */
#define PUMICE_ON_PAIR(m, item) PUMICE_SECOND(PUMICE_IF_PAIR item, PUMICE_IGNORE, ~)(m, item)
#define PUMICE_IF_PAIR(a, b) ~, PUMICE_APPLY
#define PUMICE_SECOND(...) PUMICE_SECOND_NOW(__VA_ARGS__)
#define PUMICE_SECOND_NOW(a, b, ...) b
#define PUMICE_APPLY(m, item) m item
#define PUMICE_IGNORE(m, item)

#endif
