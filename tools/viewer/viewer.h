#pragma once

// Each page is one HTML file that needs no network.

#include "cubesim/sim/trace/analysis.h"
#include "cubesim/tools/sweep/results.h"

namespace cubesim::viewer {

std::string trace_page(const trace::Analysis& analysis);
void write_trace_page(const std::string& trace_file, const std::string& page_file);

/// `axes` are the keys that differ between the points.
std::string sweep_page(const sweep::Results& results, const sweep::Study& study,
                       const std::vector<std::string>& axes);

}  // namespace cubesim::viewer
