file(GLOB chip_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/configs/chips/*.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${chip_files})
set(stock_chips "")
foreach(file IN LISTS chip_files)
  cmake_path(GET file STEM chip)
  file(READ ${file} yaml)
  string(APPEND stock_chips "{\"${chip}\", R\"yaml(${yaml})yaml\"},\n")
endforeach()
configure_file(config/stock_chips.cpp.in stock_chips.cpp @ONLY)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
cubesim_layer(sim ${sources} ${CMAKE_CURRENT_BINARY_DIR}/stock_chips.cpp)
target_link_libraries(cubesim_sim
  PUBLIC fmt::fmt
  PRIVATE hwy::hwy nlohmann_json::nlohmann_json PkgConfig::OpenBLAS Threads::Threads yaml-cpp ZLIB::ZLIB)
