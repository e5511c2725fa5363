file(GLOB sources CONFIGURE_DEPENDS runner/*.cpp sweep/*.cpp)
cubesim_layer(tools ${sources})
target_link_libraries(cubesim_tools PUBLIC cubesim_models PRIVATE
  nlohmann_json::nlohmann_json PkgConfig::muParser ${CMAKE_DL_LIBS})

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
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cli/new_kernel.cpp.in)
file(READ cli/new_kernel.cpp.in new_kernel)
file(CONFIGURE OUTPUT new_kernel.h @ONLY CONTENT
  "#pragma once\ninline constexpr const char* kNewKernel = R\"cpp(@new_kernel@)cpp\";\n")

# The benchmarks read flags as the command does.
add_library(cubesim_flags OBJECT cli/run_flags.cpp)
cubesim_compile_options(cubesim_flags)
target_link_libraries(cubesim_flags PUBLIC cubesim Boost::program_options)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
list(FILTER cli_sources EXCLUDE REGEX "/run_flags.cpp$")
add_executable(cubesim_cli ${cli_sources})
add_executable(cubesim::cli ALIAS cubesim_cli)
cubesim_compile_options(cubesim_cli)
target_include_directories(cubesim_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(cubesim_cli PRIVATE CUBESIM_VERSION="${PROJECT_VERSION}")
target_link_libraries(cubesim_cli PRIVATE cubesim cubesim_flags)
set_target_properties(cubesim_cli PROPERTIES
  OUTPUT_NAME cubesim
  RUNTIME_OUTPUT_DIRECTORY ${CUBESIM_OUTPUT_DIR})
