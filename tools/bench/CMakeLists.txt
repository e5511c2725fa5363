find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(cubesim_bench ${sources})
cubesim_compile_options(cubesim_bench)
target_compile_definitions(cubesim_bench PRIVATE CUBESIM_COMMAND="$<TARGET_FILE:cubesim_cli>")
target_link_libraries(cubesim_bench PRIVATE
  benchmark::benchmark cubesim cubesim_flags nlohmann_json::nlohmann_json PkgConfig::OpenBLAS)
set_target_properties(cubesim_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CUBESIM_OUTPUT_DIR})
add_dependencies(cubesim_bench cubesim_cli)

add_test(NAME Bench.RunsATinyCase COMMAND cubesim_bench --benchmark_filter=^tiny_64/)
