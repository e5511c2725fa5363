#pragma once

#include <sys/types.h>

#include <chrono>

#include "cubesim/tools/sweep/point.h"

namespace cubesim::sweep {

/// Thrown out of a pool when the process gets SIGINT or SIGTERM.
struct Interrupted {};

/// Processes that run points. A point that crashes or hangs costs one worker, which is replaced.
/// The study's kernel must be loaded before, since workers are forks of this process.
class WorkerPool {
 public:
  /// A point that neither ends nor issues instructions for this long has hung.
  static constexpr std::chrono::seconds kPatience{20};

  WorkerPool(const Study& study, int jobs);
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool();

  /// Runs tasks until `next` has no more. `done` gets their rows, in any order.
  void run(const std::function<std::optional<Task>()>& next,
           const std::function<void(const Task&, Row)>& done);
  Row run_one(const Task& task);

 private:
  using Clock = std::chrono::steady_clock;
  struct Worker {
    pid_t pid = -1;
    int socket = -1;
    std::optional<Task> task;
    std::string received;
    Clock::time_point last_heard;
  };

  void start(Worker& worker);
  static int stop(Worker& worker);
  void assign(Worker& worker, Task task);
  std::optional<Row> hear_from(Worker& worker, bool is_readable);
  [[noreturn]] void serve(int socket) const;

  const Study& study_;
  std::vector<Worker> workers_;
};

}  // namespace cubesim::sweep
