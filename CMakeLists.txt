cmake_minimum_required(VERSION 3.22)
project(cubesim VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "A cycle-approximate simulator of Ascend NPUs")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
option(CUBESIM_TESTS "Build the tests and the benchmarks" OFF)
option(CUBESIM_WERROR "Treat warnings as errors" OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/layers.cmake)

add_subdirectory(sim)
add_subdirectory(models)
add_subdirectory(kernels)
add_subdirectory(tools)
if(CUBESIM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
