#pragma once

#include <deque>

#include "cubesim/sim/support/parallel.h"
#include "cubesim/tools/runner/child_process.h"
#include "cubesim/tools/sweep/row.h"

namespace cubesim::sweep {

inline Param<Index> jobs_option(Parameters& owner) {
  return {owner, "jobs", kAuto, "worker processes (default: one for each processor)", {1, 1024}};
}
inline int count_jobs(const Param<Index>& jobs) {
  return jobs.given() ? static_cast<int>(jobs) : host_threads();
}

/// Gives the next task, or nothing once there are no more.
using NextTask = std::function<std::optional<Task>()>;
/// Gets each task's row, in any order.
using OnRow = std::function<void(const Task&, Row)>;

/// Processes that run points. A point that crashes or hangs costs one worker, which is replaced.
/// The study's kernel must be loaded before, since workers are forks of this process.
class WorkerPool {
 public:
  /// A point that neither ends nor issues instructions for this long has hung.
  static constexpr std::chrono::seconds kPatience{20};

  WorkerPool(const Study& study, int jobs, OnWait on_wait = {})
      : study_(study), on_wait_(std::move(on_wait)), workers_(jobs) {}

  void run(const NextTask& next, const OnRow& done);
  Row run_one(const Task& task);

 private:
  using Clock = std::chrono::steady_clock;
  struct Worker {
    std::optional<ChildProcess> process;
    std::optional<Task> task;
    Clock::time_point last_heard;
  };

  void assign(Worker& worker, Task task);
  std::optional<Row> hear_from(Worker& worker, bool is_readable);
  void serve(LineSocket& parent) const;

  const Study& study_;
  OnWait on_wait_;
  std::deque<Worker> workers_;
};

}  // namespace cubesim::sweep
