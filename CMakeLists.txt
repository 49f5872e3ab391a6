cmake_minimum_required(VERSION 3.22)

file(READ include/pumice/status.h status_header)
string(REGEX MATCH "MAJOR ([0-9]+)[^0-9]+([0-9]+)[^0-9]+([0-9]+)" _ "${status_header}")
project(Pumice VERSION ${CMAKE_MATCH_1}.${CMAKE_MATCH_2}.${CMAKE_MATCH_3} LANGUAGES C)

option(PUMICE_BUILD_TESTS "Build the C tests" OFF)
set(PUMICE_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")

if((CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION VERSION_LESS 12) OR
   (CMAKE_C_COMPILER_ID STREQUAL Clang AND CMAKE_C_COMPILER_VERSION VERSION_LESS 14))
  message(FATAL_ERROR "Pumice needs GCC 12 or Clang 14, or later; ${CMAKE_C_COMPILER} is ${CMAKE_C_COMPILER_VERSION}. "
                      "Remove the build folder and name another compiler in CC.")
endif()

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes)
if(PUMICE_SANITIZE)
  set(CMAKE_C_FLAGS_RELEASE "-Og -g1")
  add_compile_options(-fsanitize=${PUMICE_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${PUMICE_SANITIZE})
endif()

include(GNUInstallDirs)
include(cmake/library.cmake)
include(cmake/install.cmake)

# Each folder that holds programs describes itself. The command needs json-c, which a cross build lacks.
enable_testing()
add_subdirectory(examples)
if(NOT CMAKE_CROSSCOMPILING)
  foreach(folder cli bench python)
    if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
      add_subdirectory(${folder})
    endif()
  endforeach()
endif()
if(PUMICE_BUILD_TESTS)
  add_subdirectory(tests)
endif()
