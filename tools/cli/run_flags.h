#pragma once

#include <optional>

#include "cubesim/tools/cli/commands.h"
#include "cubesim/tools/runner/request.h"

namespace cubesim::cli {

/// The argument that names the kernel or the run file, wherever it stands among the flags.
std::optional<std::string> find_subject(const Arguments& arguments);

/// Puts the flags on top of what `request` holds. The kernel's parameters are flags too.
void apply_flags(const Arguments& arguments, const Parameters& kernel, RunRequest& request);

/// The flags of `run`, with those of a kernel if there is one.
std::string describe_flags(const Parameters* kernel);

}  // namespace cubesim::cli
