#pragma once

#include <string>

namespace cubesim {

/// The shared library for a kernel's source file, compiled now unless the cache has it. The
/// compiler's errors are in the refusal; its warnings go to standard error.
///
/// The compiler is $CXX, or `c++`, with $CUBESIM_CXXFLAGS added. The cache is $CUBESIM_CACHE, or
/// `cubesim` in the user's cache folder. An entry serves while cubesim, the command, and the
/// contents of the source and of every header that it includes (system headers apart) are
/// unchanged.
std::string compile_kernel(const std::string& path);

/// Changes when cubesim itself is built or installed anew.
std::string library_stamp();

}  // namespace cubesim
