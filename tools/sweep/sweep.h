#pragma once

#include "cubesim/tools/sweep/results.h"
#include "cubesim/tools/sweep/space.h"

namespace cubesim::sweep {

/// Gets the points that are done, and all that there are (0 while that is not known).
using OnProgress = std::function<void(Index done, Index total)>;

struct SweepOptions : Parameters {
  SweepOptions() = default;
  Param<std::string> output{*this, "output", kAuto,
                            "the CSV to write (default: the sweep's name, in this folder)"};
  Param<Index> jobs = jobs_option(*this);
  Param<bool> overwrite{*this, "overwrite", false, "replace a CSV that this sweep did not write"};
  Param<bool> no_verify{*this, "no_verify", false, "do not run the winners again with their data"};
};

/// A sweep file, checked and ready to run.
class Sweep {
 public:
  struct Hooks {
    OnProgress on_progress = [](Index, Index) {};
    OnWait on_wait{};
    /// With one, the points run on a cluster (see cluster.h), and only the winners here.
    LineSocket* relay = nullptr;
  };

  /// Refuses a bad file before anything runs.
  explicit Sweep(const std::string& path) : Sweep(path, load_yaml(path)) {}
  Sweep(const Sweep&) = delete;
  Sweep& operator=(const Sweep&) = delete;

  /// Runs the points that an earlier run has not, and writes the CSV.
  Results run(const SweepOptions& options, const Hooks& hooks);
  /// Refuses an output that would replace a file that the sweep reads.
  void protect_from(const std::string& output) const;

  const Study& study() const { return study_; }
  const Space& space() const { return space_; }
  /// The points that the last run() took from an earlier one.
  Index resumed() const { return resumed_; }

 private:
  Sweep(const std::string& path, const YamlNode& file);
  std::string fingerprint() const;

  std::string path_;
  Study study_;
  Space space_;
  Index resumed_ = 0;
};

}  // namespace cubesim::sweep
