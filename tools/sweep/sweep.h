#pragma once

#include "cubesim/tools/sweep/results.h"
#include "cubesim/tools/sweep/space.h"

namespace cubesim::sweep {

/// Gets the points that are done, and all that there are (0 while that is not known).
using OnProgress = std::function<void(Index done, Index total)>;

/// A sweep file, checked and ready to run.
class Sweep {
 public:
  struct Options {
    std::string output;
    int jobs = 1;
    bool overwrite = false;
    bool verify = true;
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
  Results run(const Options& options);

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
