#include "cubesim/tools/sweep/worker_pool.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "cubesim/sim/support/crash_trap.h"
#include "cubesim/tools/sweep/evaluate.h"

namespace cubesim::sweep {
namespace {

volatile std::sig_atomic_t interrupted = 0;
constexpr std::array kStopSignals{SIGINT, SIGTERM};
std::array<void (*)(int), kStopSignals.size()> earlier_handlers{};

// A peer that has gone is noticed when its socket is next read.
void send_line(int socket, std::string line) {
  line += '\n';
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t sent = send(socket, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    rest.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

// Returns false at the end of the stream.
bool receive(int socket, std::string& text) {
  std::array<char, 1 << 14> bytes;
  const ssize_t count = read(socket, bytes.data(), bytes.size());
  if (count > 0) text.append(bytes.data(), count);
  return count > 0 || (count < 0 && errno == EINTR);
}

}  // namespace

WorkerPool::WorkerPool(const Study& study, int jobs) : study_(study), workers_(jobs) {
  interrupted = 0;
  for (std::size_t i = 0; i < kStopSignals.size(); ++i) {
    earlier_handlers[i] = std::signal(kStopSignals[i], [](int /*signal*/) { interrupted = 1; });
  }
}

WorkerPool::~WorkerPool() {
  for (Worker& worker : workers_) stop(worker);
  for (std::size_t i = 0; i < kStopSignals.size(); ++i)
    std::signal(kStopSignals[i], earlier_handlers[i]);
}

void WorkerPool::start(Worker& worker) {
  std::array<int, 2> ends{};
  std::fflush(nullptr);
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0 ||
      (worker.pid = fork()) < 0) {
    refuse("cannot start a worker: {}; try fewer jobs", std::generic_category().message(errno));
  }
  if (worker.pid == 0) {
    // It must not keep the other workers' sockets, or the journal's lock, alive.
    constexpr int kSocket = 3;
    dup2(ends[1], kSocket);
    closefrom(kSocket + 1);
    serve(kSocket);
  }
  close(ends[1]);
  worker.socket = ends[0];
}

int WorkerPool::stop(Worker& worker) {
  int status = 0;
  if (worker.pid <= 0) return status;
  kill(worker.pid, SIGKILL);
  waitpid(std::exchange(worker.pid, -1), &status, 0);
  close(std::exchange(worker.socket, -1));
  worker.received.clear();
  return status;
}

void WorkerPool::serve(int socket) const {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (const int signal : kStopSignals) std::signal(signal, SIG_IGN);
  dup2(STDERR_FILENO, STDOUT_FILENO);  // What a kernel prints is no part of the results.
  enable_crash_traps();
  try {
    Runner runner;
    for (std::string line; receive(socket, line);) {
      if (!line.ends_with('\n')) continue;
      const Task task = decode_task(std::exchange(line, ""));
      Clock::time_point last_sent = Clock::now();
      const Row row = evaluate(runner, study_, task, [&] {
        if (Clock::now() - last_sent < std::chrono::seconds(1)) return;
        send_line(socket, "");  // An empty line says that it is still at work.
        last_sent = Clock::now();
      });
      send_line(socket, encode(task.number, row));
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
  }
  _exit(1);
}

void WorkerPool::assign(Worker& worker, Task task) {
  if (worker.pid < 0) start(worker);
  send_line(worker.socket, encode(task));
  worker.task = std::move(task);
  worker.last_heard = Clock::now();
}

std::optional<Row> WorkerPool::hear_from(Worker& worker, bool is_readable) {
  const auto lost = [&](const Task& task, std::string reason) {
    Row row = blank_row(study_, task.point);
    row.reason = std::move(reason);
    return row;
  };
  if (!worker.task) return std::nullopt;
  if (!is_readable) {
    // A final run is silent while its reference is computed.
    if (worker.task->is_final || Clock::now() - worker.last_heard < kPatience) return std::nullopt;
    stop(worker);
    return lost(*worker.task, fmt::format("it hung: no instruction for {} s", kPatience.count()));
  }
  if (!receive(worker.socket, worker.received)) {
    const int status = stop(worker);
    return lost(*worker.task,
                WIFSIGNALED(status)
                    ? fmt::format("its process was ended by signal {}", WTERMSIG(status))
                    : fmt::format("its process exited with status {}", WEXITSTATUS(status)));
  }
  worker.last_heard = Clock::now();
  worker.received.erase(0, worker.received.find_first_not_of('\n'));
  if (!worker.received.ends_with('\n')) return std::nullopt;
  auto answer = decode_row(std::exchange(worker.received, ""));
  Row row = answer ? std::move(answer->second)
                   : lost(*worker.task, "its process gave no readable answer");
  // After a crash its memory cannot be trusted; after a final run it has threads and tensors.
  if (row.status == Row::Status::crashed || worker.task->is_final) stop(worker);
  return row;
}

void WorkerPool::run(const std::function<std::optional<Task>()>& next,
                     const std::function<void(const Task&, Row)>& done) {
  std::vector<pollfd> watched(workers_.size());
  for (bool has_more = true;;) {
    if (interrupted != 0) throw Interrupted{};
    for (std::size_t i = 0; i < workers_.size(); ++i) {
      Worker& worker = workers_[i];
      if (!worker.task && has_more) {
        std::optional<Task> task = next();
        has_more = task.has_value();
        if (task) assign(worker, std::move(*task));
      }
      watched[i] = {worker.task ? worker.socket : -1, POLLIN, 0};
    }
    if (std::ranges::none_of(workers_,
                             [](const Worker& worker) { return worker.task.has_value(); }))
      return;
    constexpr int kMilliseconds = 500;
    if (poll(watched.data(), watched.size(), kMilliseconds) < 0) continue;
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
