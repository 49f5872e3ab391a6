# The command. json-c is linked statically, so that a copy of it needs only the C library and Pumice.

include(GNUInstallDirs)
find_path(JSON_C_INCLUDE_DIR json-c/json.h REQUIRED)
find_library(JSON_C_LIBRARY NAMES libjson-c.a json-c REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(pumice_cli ${sources})
target_compile_definitions(pumice_cli PRIVATE _GNU_SOURCE)
target_include_directories(pumice_cli SYSTEM PRIVATE ${JSON_C_INCLUDE_DIR})
target_link_libraries(pumice_cli PRIVATE pumice ${JSON_C_LIBRARY} m)

file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(
  pumice_cli PROPERTIES OUTPUT_NAME pumice RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                        INSTALL_RPATH $ORIGIN/${libraries})
install(TARGETS pumice_cli)
