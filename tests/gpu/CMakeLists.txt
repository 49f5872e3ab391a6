# The device suite: the tests here, the operations' tests in ../c, pumice selftest and ResNet-50. On a simulated chip each is
# named <program>.<chip>, and has the label `quick` or `gpu`.

set(quick_programs test_gpu_memory test_gpu_kernels test_gpu_plans)
set(shared_programs test_algorithm test_blas test_concat test_conv test_graph_random test_kernel_groups
    test_kernel_ranges test_matmul test_norm test_pointwise test_pool test_random test_random_kernels test_reduce test_softmax test_split)

foreach(program ${quick_programs} test_sim_faults test_sim_rules)
  add_executable(${program} ${program}.c)
  target_link_libraries(${program} PRIVATE test_support $<$<BOOL:$<FILTER:${program},INCLUDE,_sim_>>:gpusim_core>)
  add_dependencies(${program} gpusim)
  add_dependencies(quick_tests ${program})
endforeach()

function(add_gpu_test name chips device pace)
  add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/gpusim/run ${chips} ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS "${pace}" TIMEOUT 900
    ENVIRONMENT "TEST_DEVICE=${device};PUMICE_DEVICE=${device};GPUSIM_FOLDER=${PROJECT_BINARY_DIR}/gpusim")
endfunction()

foreach(chip sm_90 gfx1151 gfx942 gfx1201 sm_75 gfx1030)
  string(REGEX REPLACE "sm_.*" cuda device ${chip})
  string(REGEX REPLACE "gfx.*" hip device ${device})
  add_gpu_test(selftest.${chip} ${chip} ${device} gpu $<TARGET_FILE:pumice_cli> selftest)
  if(chip MATCHES "sm_75|gfx1030") # they differ from the others only in their tiles
    continue()
  endif()
  add_gpu_test(few_blocks.${chip} ${chip} ${device} gpu env GPUSIM_MOST_BLOCKS=2 $<TARGET_FILE:pumice_cli> selftest)
  set_tests_properties(few_blocks.${chip} PROPERTIES DEPENDS selftest.${chip}) # which fills the cache
  foreach(type f32 bf16)
    add_gpu_test(resnet50_${type}.${chip} ${chip} ${device} gpu $<TARGET_FILE:resnet50> ${type})
  endforeach()
  foreach(program ${shared_programs})
    add_gpu_test(${program}.${chip} ${chip} ${device} gpu $<TARGET_FILE:${program}>)
  endforeach()
  foreach(program ${quick_programs})
    if(chip MATCHES "sm_90|gfx942")
      add_gpu_test(${program}.${chip} ${chip} ${device} quick $<TARGET_FILE:${program}>)
    else()
      add_gpu_test(${program}.${chip} ${chip} ${device} gpu $<TARGET_FILE:${program}>)
    endif()
  endforeach()
endforeach()

add_gpu_test(test_split.mixed sm_90,sm_90,gfx1151 cuda quick $<TARGET_FILE:test_split>)

foreach(device cuda hip)
  set(chips sm_90@64,sm_90@128,gfx1151@256i,gfx942@96)
  add_gpu_test(test_sim_faults.${device} ${chips} ${device}:1 quick $<TARGET_FILE:test_sim_faults>)
  add_gpu_test(test_sim_rules.${device} ${chips} ${device}:1 quick $<TARGET_FILE:test_sim_rules>)
endforeach()
# Without a cache, so that the compiler's calls fail too.
set_property(TEST test_sim_faults.cuda test_sim_faults.hip APPEND PROPERTY ENVIRONMENT PUMICE_CACHE_DIR=/dev/null)

# What `make gpu-bundle` packs.
set(bundle_programs ${quick_programs} ${shared_programs})
add_custom_target(gpu_bundle DEPENDS pumice_cli examples ${bundle_programs})
install(TARGETS ${bundle_programs} DESTINATION tests COMPONENT bundle EXCLUDE_FROM_ALL)
install(TARGETS babelstream conjugate_gradients lattice_boltzmann option resnet50 stencil pumice_cli pumice
        RUNTIME DESTINATION bin COMPONENT bundle EXCLUDE_FROM_ALL
        LIBRARY DESTINATION lib COMPONENT bundle EXCLUDE_FROM_ALL NAMELINK_SKIP)
file(REAL_PATH ${cmocka_LINK_LIBRARIES} cmocka_file)
install(FILES ${cmocka_file} DESTINATION lib RENAME libcmocka.so.0 COMPONENT bundle EXCLUDE_FROM_ALL)
install(PROGRAMS bundle/run DESTINATION . COMPONENT bundle EXCLUDE_FROM_ALL)
install(FILES bundle/lines.txt ${PROJECT_SOURCE_DIR}/LICENSE ${PROJECT_SOURCE_DIR}/NOTICE
        DESTINATION . COMPONENT bundle EXCLUDE_FROM_ALL)
