#pragma once

#include <optional>

#include "cubesim/tools/cli/commands.h"
#include "cubesim/tools/runner/request.h"

namespace cubesim::cli {

bool has_flag(const Arguments& arguments, std::string_view flag);

/// The argument that names the kernel or the run file, wherever it stands among the flags. `own`
/// are a command's flags beside those of `run`.
std::optional<std::string> find_subject(const Arguments& arguments,
                                        const Parameters* own = nullptr);

/// Puts the flags on top of what `request` holds. The kernel's parameters are flags too, and so are
/// the profile's values, as in `--chip.l2.bytes`.
void apply_flags(const Arguments& arguments, const Parameters& kernel, RunRequest& request,
                 Parameters* own = nullptr);

/// The flags of `run`, with those of a kernel if there is one.
std::string describe_flags(const Parameters* kernel, const Parameters* own = nullptr);

/// For a command that has only flags of its own. Returns its other arguments.
Arguments apply_own_flags(const Arguments& arguments, Parameters& own,
                          std::size_t max_subjects = 1);
std::string describe_own_flags(const Parameters& own);

}  // namespace cubesim::cli
