# Defines Pumice::pumice, the shared library, and Pumice::pumice_static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/PumiceTargets.cmake)
