# One cmocka program for each file in c/, run once for each instruction set as <program>.<set>. Labels: the
# set, and `quick` or `slow`.

find_package(PkgConfig REQUIRED)
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support OBJECT ${support_sources} isa/require_isa.c)
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC _GNU_SOURCE $<$<BOOL:${CMAKE_CROSSCOMPILING}>:UNDER_EMULATOR>)
target_compile_options(test_support PUBLIC -ffp-contract=off -fno-strict-aliasing)
target_link_libraries(test_support PUBLIC pumice_internal PkgConfig::cmocka)
target_link_options(test_support INTERFACE
  LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc,--wrap=posix_memalign
  LINKER:--wrap=stream_submit,--wrap=stream_alloc)

add_custom_target(quick_tests)
add_custom_target(slow_tests)

# The arguments after the source are the instruction sets to run it on.
function(add_test_program source)
  get_filename_component(program ${source} NAME_WE)
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE test_support)
  if(program MATCHES "^slow_")
    set(pace slow)
  else()
    set(pace quick)
  endif()
  add_dependencies(${pace}_tests ${program})
  foreach(isa ${ARGN})
    add_test(NAME ${program}.${isa} COMMAND ${program})
    set_tests_properties(${program}.${isa} PROPERTIES
      ENVIRONMENT "PUMICE_CPU_ISA=${isa};PUMICE_DEVICE=cpu" LABELS "${pace};${isa}" SKIP_RETURN_CODE 77 TIMEOUT 900)
  endforeach()
endfunction()

set(tested_sets ${instruction_sets})
if(avx512 IN_LIST tested_sets)
  list(APPEND tested_sets amx)
  target_sources(test_support PRIVATE isa/amx_decode.c isa/amx_model.c)
  target_link_options(test_support INTERFACE LINKER:--wrap=isa_detect)
  add_test_program(isa/test_amx_model.c amx)
endif()

file(GLOB sources CONFIGURE_DEPENDS c/test_*.c c/slow_*.c)
foreach(source ${sources})
  add_test_program(${source} ${tested_sets})
endforeach()

if(NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(gpusim)
  add_subdirectory(gpu)
endif()

if(NOT CMAKE_CROSSCOMPILING AND NOT PUMICE_SANITIZE)
  add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/run ${PROJECT_BINARY_DIR})
  set_tests_properties(install PROPERTIES LABELS "quick;install")
endif()
