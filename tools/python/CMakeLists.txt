set(Python_EXECUTABLE ${CUBESIM_PYTHON})
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 2.10 REQUIRED)

# The package, ready to import from the folder python/ of the build.
set(package ${PROJECT_BINARY_DIR}/python/cubesim)
file(MAKE_DIRECTORY ${package})
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/cubesim
  cubesim/*.py cubesim/*.pyi cubesim/py.typed)
foreach(script IN LISTS scripts)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/cubesim/${script} ${package}/${script} SYMBOLIC)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
pybind11_add_module(cubesim_python NO_EXTRAS ${sources})
cubesim_compile_options(cubesim_python)
target_link_libraries(cubesim_python PRIVATE cubesim nlohmann_json::nlohmann_json)
# The library does the work, so this need not take long to compile.
target_compile_options(cubesim_python PRIVATE -O1)
set_target_properties(cubesim_python PROPERTIES
  OUTPUT_NAME _core
  LIBRARY_OUTPUT_DIRECTORY $<1:${package}>
  INSTALL_RPATH $ORIGIN/lib)

# A wheel's package folder is the prefix; see setup.py.
install(TARGETS cubesim_python LIBRARY DESTINATION . COMPONENT wheel EXCLUDE_FROM_ALL)
