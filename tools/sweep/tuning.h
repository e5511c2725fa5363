#pragma once

#include "cubesim/tools/sweep/catlass.h"
#include "cubesim/tools/sweep/search.h"

namespace cubesim::sweep {

struct TuneOptions final : Parameters {
  enum class Space { search, full, basic };
  TuneOptions() = default;
  Choice<Space> space{*this,
                      "space",
                      Space::search,
                      {"search", "full", "basic"},
                      "search the kernel's values; run all of them; or run CATLASS's basic space"};
  Param<std::string> output{*this, "output", kAuto, "a CSV of the points that were run"};
  Param<Index> jobs = jobs_option(*this);
  Param<std::string> kernels{*this, "kernels", kAuto,
                             "basic space: keep the candidates whose description has this text"};
  Param<Index> device{*this, "device", 0, "repeated in matmul's CSV", {0, 0xFFFF'FFFF}};
  Param<Index> group_count{*this,
                           "group_count",
                           128,
                           "of grouped matmuls, of which the basic space has none",
                           {1, 65535}};
};

/// A search for a kernel's fastest parameters, checked and ready to run.
class Tuning {
 public:
  /// It adds the default problem to `request`, if that names none.
  Tuning(const KernelInfo& kernel, RunRequest& request, const TuneOptions& options);

  /// Also writes the CSV, if one was asked for.
  Results run(const OnProgress& on_progress, const OnWait& on_wait = {}) const;
  /// How much of the space that was, in a line.
  std::string coverage(const Results& results) const;
  /// The fastest points, for a terminal.
  std::string summary(const Results& results) const;

 private:
  const TuneOptions& options_;
  bool is_matmul_;
  Study study_;
  std::optional<SearchSpace> space_;
  catlass::Candidates candidates_;  // without that
};

}  // namespace cubesim::sweep
