#include "cubesim/tools/sweep/worker_pool.h"

#include <poll.h>
#include <unistd.h>

#include "cubesim/sim/support/crash_trap.h"
#include "cubesim/tools/sweep/evaluate.h"

namespace cubesim::sweep {

void WorkerPool::serve(LineSocket& parent) const {
  dup2(STDERR_FILENO, STDOUT_FILENO);  // What a kernel prints is no part of the results.
  enable_crash_traps();
  Runner runner;
  while (const std::optional<std::string> line = parent.read_line()) {
    const Task task = decode_task(*line);
    Clock::time_point last_sent = Clock::now();
    const Row row = evaluate(runner, study_, task, [&] {
      if (Clock::now() - last_sent < std::chrono::seconds(1)) return;
      parent.send_line("");  // An empty line says that it is still at work.
      last_sent = Clock::now();
    });
    parent.send_line(encode(task.number, row));
  }
}

void WorkerPool::assign(Worker& worker, Task task) {
  if (!worker.process) worker.process.emplace([this](LineSocket& parent) { serve(parent); });
  worker.process.value().socket.send_line(encode(task));
  worker.task = std::move(task);
  worker.last_heard = Clock::now();
}

std::optional<Row> WorkerPool::hear_from(Worker& worker, bool is_readable) {
  if (!worker.task || !worker.process) return std::nullopt;
  const Task& task = *worker.task;
  ChildProcess& process = *worker.process;
  const auto lose = [&](std::string reason) {
    worker.process.reset();
    Row row = blank_row(study_, task.point);
    row.reason = std::move(reason);
    return row;
  };
  if (!is_readable) {
    // A final run is silent while its reference is computed.
    if (task.is_final || Clock::now() - worker.last_heard < kPatience) return std::nullopt;
    return lose(fmt::format("it hung: no instruction for {} s", kPatience.count()));
  }
  if (!process.socket.receive()) return lose("its process " + process.stop());
  worker.last_heard = Clock::now();
  while (const std::optional<std::string> line = process.socket.take_line()) {
    if (line->empty()) continue;
    auto answer = decode_row(*line);
    if (!answer) return lose("its process gave no readable answer");
    // After a crash its memory cannot be trusted.
    if (answer->second.status == Row::Status::crashed) worker.process.reset();
    return std::move(answer->second);
  }
  return std::nullopt;
}

void WorkerPool::run(const NextTask& next, const OnRow& done) {
  std::vector<pollfd> watched(workers_.size());
  Clock::time_point last_pass = Clock::now();
  for (bool has_more = true;;) {
    if (on_wait_) on_wait_();
    for (std::size_t i = 0; i < workers_.size(); ++i) {
      Worker& worker = workers_[i];
      if (!worker.task && has_more) {
        std::optional<Task> task = next();
        has_more = task.has_value();
        if (task) assign(worker, std::move(*task));
      }
      watched[i] = {worker.task && worker.process ? worker.process->socket.descriptor() : -1,
                    POLLIN, 0};
    }
    if (std::ranges::none_of(workers_,
                             [](const Worker& worker) { return worker.task.has_value(); }))
      return;
    if (poll(watched.data(), watched.size(), kWaitInterval.count()) < 0) continue;
    // After Ctrl-Z, the workers have been silent because they were stopped too.
    const Clock::time_point before = std::exchange(last_pass, Clock::now());
    if (last_pass - before > kPatience / 4) {
      for (Worker& worker : workers_) worker.last_heard = last_pass;
    }
    for (std::size_t i = 0; i < workers_.size(); ++i) {
      if (std::optional<Row> row = hear_from(workers_[i], watched[i].revents != 0)) {
        done(std::exchange(workers_[i].task, std::nullopt).value(), std::move(*row));
      }
    }
  }
}

Row WorkerPool::run_one(const Task& task) {
  std::optional<Task> pending = task;
  Row result;
  run([&] { return std::exchange(pending, std::nullopt); },
      [&](const Task& /*task*/, Row row) { result = std::move(row); });
  return result;
}

}  // namespace cubesim::sweep
