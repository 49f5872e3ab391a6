# The library. Sources are found by name: *_simd.c is compiled once for each vector instruction set,
# *_avx512.c only for AVX-512, and every other file once for the baseline.

find_package(Threads REQUIRED)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(instruction_sets generic avx2 avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(instruction_sets generic neon)
else()
  message(FATAL_ERROR "Pumice runs on x86-64 and AArch64, not on ${CMAKE_SYSTEM_PROCESSOR}")
endif()
set(avx2_flags -mavx2 -mfma -mf16c -mbmi2)
set(avx512_flags ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl)

function(pumice_add_objects target)
  add_library(${target} OBJECT ${ARGN})
  target_include_directories(${target} PRIVATE include src)
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
  # Contraction is off so that only an explicit fused multiply-add rounds once.
  target_compile_options(${target} PRIVATE -ffp-contract=off -fno-math-errno -fno-trapping-math -fno-strict-aliasing)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
  set(pumice_objects ${pumice_objects} $<TARGET_OBJECTS:${target}> PARENT_SCOPE)
endfunction()

file(GLOB_RECURSE baseline_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER baseline_sources EXCLUDE REGEX "_(simd|avx512)\\.c$")
# GPU kernels are compiled at run time, so the library holds their text and that of the headers they share with it.
file(GLOB_RECURSE kernel_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/*.h)
list(FILTER kernel_files INCLUDE REGEX "/kernels/")
list(APPEND kernel_files include/pumice/atomic.h include/pumice/half.h src/simd/one_lane.h src/op/step.h
     src/op/step_f64.h src/nn/pointwise/formulas.h src/nn/pointwise/step_f32.h src/nn/pool/span.h
     include/pumice/engine.h include/pumice/rng.h)
foreach(name counters distributions exact_maths place recurrences rejection rng_words)
  list(APPEND kernel_files include/pumice/detail/${name}.h)
endforeach()
add_custom_command(OUTPUT embedded.c
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=embedded.c -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
          ${kernel_files}
  DEPENDS ${kernel_files} cmake/embed.cmake VERBATIM)

set(sobol_data ${PROJECT_SOURCE_DIR}/src/random/joe_kuo.bin)
set_source_files_properties(src/random/sobol.c PROPERTIES
  COMPILE_DEFINITIONS SOBOL_DATA="${sobol_data}" OBJECT_DEPENDS ${sobol_data})

find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED NO_CMAKE_FIND_ROOT_PATH)
configure_file(${XXHASH_INCLUDE_DIR}/xxhash.h third_party/xxhash.h COPYONLY) # alone, which suits a cross build

pumice_add_objects(pumice_baseline ${baseline_sources} embedded.c)
target_include_directories(pumice_baseline SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/third_party)

foreach(isa ${instruction_sets})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*_simd.c src/*_${isa}.c)
  if(sources)
    pumice_add_objects(pumice_${isa} ${sources})
    target_compile_definitions(pumice_${isa} PRIVATE ISA_NAME=${isa} SIMD_HEADER="simd/${isa}.h")
    target_compile_options(pumice_${isa} PRIVATE ${${isa}_flags})
  endif()
endforeach()

add_library(pumice SHARED ${pumice_objects})
target_include_directories(pumice PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(pumice PRIVATE Threads::Threads ${CMAKE_DL_LIBS} PUBLIC m) # kernels call <math.h> from the user's code
# Never unloaded: its threads and its fork handler may outlive a dlclose.
target_link_options(pumice PRIVATE LINKER:-z,nodelete)
set_target_properties(pumice PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# For tests, which also reach internal symbols.
add_library(pumice_internal STATIC EXCLUDE_FROM_ALL ${pumice_objects})
target_include_directories(pumice_internal PUBLIC include src)
target_link_libraries(pumice_internal PUBLIC Threads::Threads ${CMAKE_DL_LIBS} m)
