#pragma once

#include <string>
#include <vector>

namespace cubesim::cli {

/// What follows the command's name. A command returns the exit status, or throws RequestError.
using Arguments = std::vector<std::string>;

int run_command(const Arguments& arguments);
int sweep_command(const Arguments& arguments);
int tune_command(const Arguments& arguments);
int trace_command(const Arguments& arguments);
int convert_command(const Arguments& arguments);
int new_command(const Arguments& arguments);
int list_command(const Arguments& arguments);

}  // namespace cubesim::cli
