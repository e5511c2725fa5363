file(GLOB sources CONFIGURE_DEPENDS runner/*.cpp sweep/*.cpp viewer/*.cpp)
cubesim_layer(tools ${sources})
file(GLOB_RECURSE kernel_files CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/kernels/*.cpp ${PROJECT_SOURCE_DIR}/kernels/*.h)
cubesim_embed(cubesim_tools stock_kernel_sources ${PROJECT_SOURCE_DIR} ${kernel_files})
file(GLOB_RECURSE web_files CONFIGURE_DEPENDS viewer/web/*)
configure_file(${CUBESIM_CHART_JS} chart.js COPYONLY)
cubesim_embed(cubesim_tools web_files ${CMAKE_CURRENT_SOURCE_DIR}/viewer/web
  ${web_files} ${CMAKE_CURRENT_BINARY_DIR}/chart.js)
set(result_sources sim/*.cpp sim/*.h models/*.cpp models/*.h kernels/*.cpp kernels/*.h
  tools/runner/*.cpp tools/runner/*.h tools/sweep/*.cpp tools/sweep/*.h configs/chips/*.yaml)
list(TRANSFORM result_sources PREPEND ${PROJECT_SOURCE_DIR}/)
file(GLOB_RECURSE result_sources CONFIGURE_DEPENDS ${result_sources})
add_custom_command(OUTPUT version.cpp DEPENDS ${result_sources} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=version.cpp -DVERSION=${PROJECT_VERSION}
    "-DFILES=${result_sources}" -P ${PROJECT_SOURCE_DIR}/cmake/write_version.cmake)
target_sources(cubesim_tools PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/version.cpp)
target_link_libraries(cubesim_tools PUBLIC cubesim_models PRIVATE
  Boost::headers nlohmann_json::nlohmann_json PkgConfig::muParser ZLIB::ZLIB ${CMAKE_DL_LIBS})

# The one library that programs link, and that users' kernels call into.
add_library(cubesim SHARED)
add_library(cubesim::cubesim ALIAS cubesim)
target_link_libraries(cubesim
  PUBLIC fmt::fmt
  PRIVATE cubesim_sim cubesim_models cubesim_kernels cubesim_tools)
target_compile_features(cubesim PUBLIC cxx_std_20)
foreach(folder sim models tools)
  target_include_directories(cubesim PUBLIC $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include/${folder}>)
endforeach()
target_link_options(cubesim PRIVATE LINKER:--as-needed LINKER:-Bsymbolic-functions)
set_target_properties(cubesim PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CUBESIM_OUTPUT_DIR}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# The benchmarks read flags as the command does.
add_library(cubesim_flags OBJECT cli/run_flags.cpp)
cubesim_compile_options(cubesim_flags)
target_link_libraries(cubesim_flags PUBLIC cubesim Boost::program_options)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
list(FILTER cli_sources EXCLUDE REGEX "/run_flags.cpp$")
add_executable(cubesim_cli ${cli_sources})
add_executable(cubesim::cli ALIAS cubesim_cli)
cubesim_compile_options(cubesim_cli)
cubesim_embed(cubesim_cli templates ${CMAKE_CURRENT_SOURCE_DIR}/cli
  ${CMAKE_CURRENT_SOURCE_DIR}/cli/new_kernel.cpp.in)
cubesim_embed(cubesim_cli python_scripts ${CMAKE_CURRENT_SOURCE_DIR}/python/cubesim
  ${CMAKE_CURRENT_SOURCE_DIR}/python/cubesim/_relay.py)
target_compile_definitions(cubesim_cli PRIVATE CUBESIM_PYTHON="${CUBESIM_PYTHON}")
target_link_libraries(cubesim_cli PRIVATE cubesim cubesim_flags)
set_target_properties(cubesim_cli PROPERTIES
  OUTPUT_NAME cubesim
  RUNTIME_OUTPUT_DIRECTORY ${CUBESIM_OUTPUT_DIR})
