# The stand-in libraries, in build/gpusim. They switch stacks, which the sanitizers cannot follow, so they are
# built without them.

set_directory_properties(PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra;-Wshadow;-O2;-fno-strict-aliasing" LINK_OPTIONS "")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/gpusim)
include_directories(${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
add_compile_definitions(_GNU_SOURCE FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")

add_library(gpusim_core SHARED calls.c chips.c fibers.c grid.c instructions.c memory.c modules.c streams.c)
set_target_properties(gpusim_core PROPERTIES OUTPUT_NAME gpusim)
set_source_files_properties(instructions.c PROPERTIES COMPILE_OPTIONS
  "-O3;$<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-mavx2;-mfma>")
target_link_libraries(gpusim_core PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_custom_target(gpusim)

function(add_stand_in target name version is_hip)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version})
  target_compile_definitions(${target} PRIVATE IS_HIP=${is_hip})
  target_link_libraries(${target} PRIVATE gpusim_core)
  target_link_options(${target} PRIVATE LINKER:-Bsymbolic,--build-id)
  add_dependencies(gpusim ${target})
endfunction()

add_stand_in(gpusim_cuda cuda 1 0 driver.c cuda.c)
add_stand_in(gpusim_nvrtc nvrtc 13 0 compiler.c)
add_stand_in(gpusim_cublaslt cublasLt 13 0 cublaslt.c ${PROJECT_SOURCE_DIR}/src/base/dtype.c)
add_stand_in(gpusim_hip amdhip64 6 1 driver.c hip.c)
add_stand_in(gpusim_hiprtc hiprtc 6 1 compiler.c)
add_stand_in(gpusim_comgr amd_comgr 2 1 comgr.c)
target_link_libraries(gpusim_hiprtc PRIVATE gpusim_comgr)
set_source_files_properties(compiler.c PROPERTIES OBJECT_DEPENDS
  "${CMAKE_CURRENT_SOURCE_DIR}/compile;${CMAKE_CURRENT_SOURCE_DIR}/machine.h;${CMAKE_CURRENT_SOURCE_DIR}/builtins.h")

# A release that is too old, for `pumice doctor` to find.
add_stand_in(gpusim_hip5 amdhip64 5 1 driver.c hip.c)
target_compile_definitions(gpusim_hip5 PRIVATE ROCM_5)
set_target_properties(gpusim_hip5 PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/gpusim/rocm5/lib)
