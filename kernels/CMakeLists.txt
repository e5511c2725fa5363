file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
cubesim_layer(kernels ${sources})
target_link_libraries(cubesim_kernels PUBLIC cubesim_sim)
