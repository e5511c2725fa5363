# What find_package(cubesim) reads. It gives the targets cubesim::cubesim and cubesim::cli.
include(CMakeFindDependencyMacro)
find_dependency(fmt 9)
include(${CMAKE_CURRENT_LIST_DIR}/cubesim-targets.cmake)
