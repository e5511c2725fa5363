#pragma once

#include <string>

#include "cubesim/sim/api/kernel.h"

namespace cubesim {

/// Compiles a kernel's source file, unless the cache has it, and loads it.
KernelInfo load_user_kernel(const std::string& path);
/// Loads the library that was compiled from `path`.
KernelInfo load_compiled_kernel(const std::string& library, const std::string& path);

}  // namespace cubesim
