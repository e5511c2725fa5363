#pragma once

#include "cubesim/sim/trace/analysis.h"

namespace cubesim::trace {

/// What changed from one run to another.
struct Diff {
  template <class Value>
  struct Change {
    std::string name;
    Value before{};
    Value after{};
  };

  Diff(const Analysis& before, const Analysis& after);

  const Analysis& before;
  const Analysis& after;
  /// The kernel, the chip's figures and the parameters that differ; nothing where a run has none.
  std::vector<Change<std::optional<ParamValue>>> settings;
  /// A core's mean microseconds, by names such as "mte2 memory". The largest change is first.
  std::vector<Change<double>> states;
  /// Microseconds on the critical path, by line or as "launch". The changes add up to the run's.
  std::vector<Change<double>> lines;
  std::vector<Finding> gone;
  std::vector<Finding> added;
};

std::string diff_json(const Diff& diff);
std::string diff_text(const Diff& diff);

}  // namespace cubesim::trace
