# A user's project, built against the installed package.
cmake_minimum_required(VERSION 3.22)
project(User LANGUAGES C CXX)
find_package(Pumice 0.1 REQUIRED)

set(CMAKE_CXX_STANDARD 17)
add_executable(squares squares.c)
add_executable(from_cxx from_cxx.cpp)
add_executable(squares_static squares.c)
target_link_libraries(squares PRIVATE Pumice::pumice)
target_link_libraries(from_cxx PRIVATE Pumice::pumice)
target_link_libraries(squares_static PRIVATE Pumice::pumice_static)
