# The Python package: staged in build/python for a checkout, and installed into a wheel by scikit-build-core.

set(PUMICE_PYTHON "" CACHE FILEPATH "A Python with cffi, for which the package is staged in build/python")
if(SKBUILD)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  set(PUMICE_PYTHON ${Python_EXECUTABLE})
elseif(NOT PUMICE_PYTHON)
  return()
endif()

set(stage ${CMAKE_CURRENT_BINARY_DIR}/pumice)
file(MAKE_DIRECTORY ${stage})

file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/pumice/*.h)
add_custom_command(
  OUTPUT ${stage}/_declarations.py
  COMMAND ${PUMICE_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/declare.py ${CMAKE_C_COMPILER} ${PROJECT_SOURCE_DIR}/include
          ${stage}/_declarations.py
  DEPENDS declare.py ${headers})

# Links, so that neither an edit nor a rebuilt library needs staging again.
set(library libpumice.so.${PROJECT_VERSION_MAJOR})
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/pumice pumice/*.py pumice/torch)
foreach(source ${sources})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/pumice/${source} ${stage}/${source} SYMBOLIC)
endforeach()
add_custom_target(
  pumice_python ALL
  COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE:pumice> ${stage}/${library}
  DEPENDS pumice ${stage}/_declarations.py)

if(SKBUILD)
  add_dependencies(pumice_python pumice_cli)
  set_target_properties(pumice_cli PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS pumice_cli DESTINATION pumice COMPONENT python)
  install(FILES $<TARGET_FILE:pumice> RENAME ${library} DESTINATION pumice COMPONENT python)
  install(FILES ${stage}/_declarations.py DESTINATION pumice COMPONENT python)
endif()
