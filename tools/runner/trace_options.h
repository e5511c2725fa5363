#pragma once

#include "cubesim/sim/trace/trace_writer.h"
#include "cubesim/tools/runner/request.h"

namespace cubesim {

/// What a request's `trace_` options say. Refuses them without a trace.
TraceWriter::Options trace_options(const RunRequest& request, const Chip& chip);

/// The files of kernels/, under the names that their instructions carry.
EmbeddedFiles stock_kernel_sources();

}  // namespace cubesim
