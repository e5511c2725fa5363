# A project that uses cubesim: an installed one, or one fetched from CUBESIM_GIT_URL.
cmake_minimum_required(VERSION 3.22)
project(consumer VERSION 1.0 LANGUAGES CXX)

if(CUBESIM_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(cubesim GIT_REPOSITORY ${CUBESIM_GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(cubesim)
else()
  find_package(cubesim 0.1 REQUIRED)
endif()
find_package(GTest REQUIRED)

add_executable(host_program host_program.cpp)
target_link_libraries(host_program PRIVATE cubesim::cubesim GTest::gtest_main)

enable_testing()
add_test(NAME host_program COMMAND host_program)
add_test(NAME command COMMAND cubesim::cli run matmul --m 64 --n 64 --k 64)
