# Where the library and the programs go. The generator expression keeps a multi-config generator
# from adding a folder, so the command is always build/cubesim.
set(CUBESIM_OUTPUT_DIR $<1:${PROJECT_BINARY_DIR}>)

# Compiler settings for the project's own code.
function(cubesim_compile_options target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF CXX_STANDARD 20)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${CUBESIM_WERROR}>:-Werror>
    # A fused multiply-add that the source does not ask for would change the output bytes.
    -ffp-contract=off
    # Diagnostics name a stock kernel's file as it stands in the checkout.
    -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
endfunction()

# Parses the headers that nearly every file includes once, and those in ARGN with them.
function(cubesim_precompile target)
  target_precompile_headers(${target} PRIVATE <algorithm> <cmath> <fmt/format.h> <functional> <map>
    <memory> <optional> <string> <variant> <vector> ${ARGN})
endfunction()

# A top-level folder as a library. Its headers are included as "cubesim/FOLDER/...", through an
# include directory that holds that folder alone, so a layer can include only what it links.
function(cubesim_layer folder)
  set(target cubesim_${folder})
  set(include_dir ${PROJECT_BINARY_DIR}/include/${folder})
  file(MAKE_DIRECTORY ${include_dir}/cubesim)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${include_dir}/cubesim/${folder} SYMBOLIC)

  add_library(${target} OBJECT ${ARGN})
  cubesim_compile_options(${target})
  cubesim_precompile(${target})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${target} PUBLIC ${include_dir})
  target_compile_options(${target} PRIVATE
    -fno-semantic-interposition -fmacro-prefix-map=${include_dir}/cubesim/=
    # A parent project with no build type would otherwise get a simulator 50 times slower.
    $<$<CONFIG:>:-O3 -DNDEBUG>)
endfunction()
