file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
cubesim_layer(sim ${sources})
file(GLOB chip_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/configs/chips/*.yaml)
cubesim_embed(cubesim_sim stock_chips ${PROJECT_SOURCE_DIR}/configs/chips ${chip_files})
target_link_libraries(cubesim_sim
  PUBLIC fmt::fmt
  PRIVATE hwy::hwy nlohmann_json::nlohmann_json PkgConfig::OpenBLAS simdjson::simdjson
    Threads::Threads yaml-cpp ZLIB::ZLIB)
