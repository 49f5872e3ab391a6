cmake_minimum_required(VERSION 3.22)

file(READ include/pumice/status.h status_header)
string(REGEX MATCH "MAJOR ([0-9]+)[^0-9]+([0-9]+)[^0-9]+([0-9]+)" _ "${status_header}")
project(Pumice VERSION ${CMAKE_MATCH_1}.${CMAKE_MATCH_2}.${CMAKE_MATCH_3} LANGUAGES C)

option(PUMICE_BUILD_TESTS "Build the C tests" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes)

include(cmake/library.cmake)

# Each folder that holds programs describes itself.
foreach(folder cli examples bench python tests)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt AND (PUMICE_BUILD_TESTS OR NOT folder STREQUAL tests))
    enable_testing()
    add_subdirectory(${folder})
  endif()
endforeach()
