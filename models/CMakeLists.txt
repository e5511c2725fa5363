file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
cubesim_layer(models ${sources})
target_link_libraries(cubesim_models
  PUBLIC cubesim_sim
  PRIVATE Boost::context hwy::hwy PkgConfig::SystemC)
cubesim_precompile(cubesim_models <systemc> <tlm>)
