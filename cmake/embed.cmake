# Builds files into a target, as `EmbeddedFiles cubesim::FUNCTION()` (sim/support/embedded.h). A
# file is known by its path from the folder `base`, or by its bare name if it lies elsewhere.
function(cubesim_embed target function base)
  set(blobs "")
  set(entries "")
  foreach(file IN LISTS ARGN)
    cmake_path(IS_PREFIX base ${file} is_inside)
    if(is_inside)
      file(RELATIVE_PATH name ${base} ${file})
    else()
      cmake_path(GET file FILENAME name)
    endif()
    string(MAKE_C_IDENTIFIER "cubesim_${function}_${name}" symbol)
    string(APPEND blobs
      "asm(R\"asm(.pushsection .rodata\n${symbol}: .incbin \"${file}\"\n${symbol}_end:\n.popsection)asm\");\n"
      "extern \"C\" [[gnu::visibility(\"hidden\")]] const char ${symbol}[], ${symbol}_end[];\n")
    string(APPEND entries "    {\"${name}\", {${symbol}, ${symbol}_end}},\n")
  endforeach()

  set(source ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "cubesim/sim/support/embedded.h"
@blobs@
namespace cubesim {
EmbeddedFiles @function@() {
  static const EmbeddedFile files[] = {
@entries@  };
  return files;
}
}
]])
  target_sources(${target} PRIVATE ${source})
  # Link-time optimisation may part the assembly from the code that names its labels.
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${ARGN}" COMPILE_OPTIONS -fno-lto
    SKIP_PRECOMPILE_HEADERS ON)
endfunction()
