find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
add_executable(cubesim_tests ${sources})
cubesim_compile_options(cubesim_tests)
# The library does the heavy work, so the tests need not take long to compile.
target_compile_options(cubesim_tests PRIVATE -O0)
target_include_directories(cubesim_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(cubesim_tests PRIVATE
  CUBESIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  CUBESIM_COMMAND="$<TARGET_FILE:cubesim_cli>")
target_link_libraries(cubesim_tests PRIVATE
  cubesim GTest::gmock_main nlohmann_json::nlohmann_json PkgConfig::SystemC rapidcheck)
add_dependencies(cubesim_tests cubesim_cli)

include(GoogleTest)
gtest_discover_tests(cubesim_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)

function(add_python_test name file)
  add_test(NAME ${name} COMMAND ${CUBESIM_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  set_tests_properties(${name} PROPERTIES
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
