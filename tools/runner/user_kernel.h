#pragma once

#include <string>

#include "cubesim/sim/api/kernel.h"

namespace cubesim {

/// Compiles a kernel's source file, unless the cache has it, and loads it.
KernelInfo load_user_kernel(const std::string& path);

}  // namespace cubesim
