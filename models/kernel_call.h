#pragma once

#include <functional>
#include <optional>

#include "cubesim/sim/check/diagnostic.h"

namespace cubesim {

/// Runs a part of a kernel that belongs on the host, such as "plan()", and returns the fault if it
/// throws or crashes. A RequestError passes through.
std::optional<Diagnostic> call_kernel(std::string_view part, const std::function<void()>& code);

}  // namespace cubesim
