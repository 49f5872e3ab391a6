# One cmocka program for each file in c/, run once for each instruction set as <program>.<set>. Labels: the
# set, and `quick` or `slow`.

find_package(PkgConfig REQUIRED)
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support OBJECT ${support_sources} isa/require_isa.c)
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC _GNU_SOURCE)
target_compile_options(test_support PUBLIC -ffp-contract=off -fno-strict-aliasing)
target_link_libraries(test_support PUBLIC pumice_internal PkgConfig::cmocka)

set(tested_sets ${instruction_sets})
if(avx512 IN_LIST tested_sets)
  list(APPEND tested_sets amx)
endif()

file(GLOB programs CONFIGURE_DEPENDS c/test_*.c c/slow_*.c)
foreach(source ${programs})
  get_filename_component(program ${source} NAME_WE)
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE test_support)
  if(program MATCHES "^slow_")
    set(pace slow)
  else()
    set(pace quick)
  endif()
  foreach(isa ${tested_sets})
    add_test(NAME ${program}.${isa} COMMAND ${program})
    set_tests_properties(${program}.${isa} PROPERTIES
      ENVIRONMENT PUMICE_CPU_ISA=${isa} LABELS "${pace};${isa}" SKIP_RETURN_CODE 77 TIMEOUT 900)
  endforeach()
endforeach()
