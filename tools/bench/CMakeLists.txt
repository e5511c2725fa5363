find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(cubesim_bench ${sources})
cubesim_compile_options(cubesim_bench)
set_source_files_properties(cases.cpp PROPERTIES COMPILE_OPTIONS -O0) # It is only a table.
target_compile_definitions(cubesim_bench PRIVATE
  CUBESIM_BENCH_FILES="${CMAKE_CURRENT_SOURCE_DIR}/files"
  CUBESIM_COMMAND="$<TARGET_FILE:cubesim_cli>"
  CUBESIM_PYTHON="${CUBESIM_PYTHON}"
  CUBESIM_PYTHONPATH="${PROJECT_BINARY_DIR}/python")
target_link_libraries(cubesim_bench PRIVATE
  benchmark::benchmark cubesim cubesim_flags nlohmann_json::nlohmann_json PkgConfig::OpenBLAS)
set_target_properties(cubesim_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CUBESIM_OUTPUT_DIR})
add_dependencies(cubesim_bench cubesim_cli cubesim_python)

add_test(NAME Bench.RunsATinyCase COMMAND cubesim_bench --benchmark_filter=^tiny_64/)
