#pragma once

// The value of a trace's top-level key `cubesim`: all that is known of the run but its slices.

#include "cubesim/sim/trace/trace.h"

namespace cubesim::trace {

std::string write_trailer(const Trace& trace);
/// Throws a std::exception that says what is missing or out of range.
Trace read_trailer(std::string_view text);

}  // namespace cubesim::trace
