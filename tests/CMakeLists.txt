find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# What the tests share with the fuzzer.
add_library(cubesim_fuzz_targets OBJECT
  fuzz/instructions.cpp fuzz/parameters.cpp fuzz/readers.cpp fuzz/targets.cpp support/command.cpp)
cubesim_compile_options(cubesim_fuzz_targets)
# The library does the heavy work, so the tests need not take long to compile.
target_compile_options(cubesim_fuzz_targets PUBLIC -O0)
target_include_directories(cubesim_fuzz_targets PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(cubesim_fuzz_targets PUBLIC
  CUBESIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  CUBESIM_COMMAND="${CUBESIM_OUTPUT_DIR}/cubesim")
target_link_libraries(cubesim_fuzz_targets PUBLIC cubesim)

if(CUBESIM_SANITIZE MATCHES fuzzer)
  add_executable(cubesim_fuzz fuzz/main.cpp)
  target_link_libraries(cubesim_fuzz PRIVATE cubesim_fuzz_targets)
  target_link_options(cubesim_fuzz PRIVATE -fsanitize=fuzzer)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
list(FILTER sources EXCLUDE REGEX "/support/command.cpp$")
add_executable(cubesim_tests ${sources})
cubesim_compile_options(cubesim_tests)
cubesim_precompile(cubesim_tests <filesystem> <gmock/gmock.h> <nlohmann/json.hpp> <random>)
target_link_libraries(cubesim_tests PRIVATE
  cubesim_fuzz_targets GTest::gmock_main nlohmann_json::nlohmann_json PkgConfig::SystemC rapidcheck)
add_dependencies(cubesim_tests cubesim_cli)

include(GoogleTest)
gtest_discover_tests(cubesim_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)

function(add_python_test name file)
  add_test(NAME ${name} COMMAND ${CUBESIM_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  set_tests_properties(${name} PROPERTIES
    COST 60 # They are the longest, so they start first.
    TIMEOUT 300 ENVIRONMENT
    "CUBESIM_COMMAND=$<TARGET_FILE:cubesim_cli>;PYTHONPATH=${PROJECT_BINARY_DIR}/python")
endfunction()
add_python_test(Pages.sweep tools/viewer/sweep_page_test.py)
add_python_test(Pages.trace tools/viewer/trace_page_test.py)
add_python_test(Calibrate tools/calibrate/calibrate_test.py)
add_python_test(Python.package tools/python/package_test.py)
add_python_test(Python.cluster tools/python/cluster_test.py)

if(CUBESIM_INSTALL)
  add_subdirectory(packaging)
endif()
