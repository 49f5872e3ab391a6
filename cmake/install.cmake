# What is installed for C and C++ programs. Nothing in it names the prefix, so the tree can be moved.

include(CMakePackageConfigHelpers)

# The static library is one object, in which the symbols that a shared library would hide are made local.
# Otherwise they would clash with the program's own.
set(whole_object ${PROJECT_BINARY_DIR}/pumice.o)
add_custom_command(OUTPUT ${whole_object}
  COMMAND ${CMAKE_C_COMPILER} -r -nostdlib ${pumice_objects} -o ${whole_object}
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${whole_object}
  DEPENDS ${pumice_objects} COMMAND_EXPAND_LISTS VERBATIM)
add_library(pumice_static STATIC ${whole_object})
target_link_libraries(pumice_static INTERFACE Threads::Threads ${CMAKE_DL_LIBS} m)
set_target_properties(pumice_static PROPERTIES OUTPUT_NAME pumice LINKER_LANGUAGE C)

install(TARGETS pumice pumice_static EXPORT Pumice INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/pumice TYPE INCLUDE)
install(FILES LICENSE NOTICE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/pumice)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Pumice)
install(EXPORT Pumice NAMESPACE Pumice:: FILE PumiceTargets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(PumiceConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/PumiceConfig.cmake ${PROJECT_BINARY_DIR}/PumiceConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH headers_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/pumice.pc.in pumice.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/pumice.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
