#include "cubesim/tools/runner/child_process.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "cubesim/models/simulation.h"
#include "cubesim/sim/support/error.h"

namespace cubesim {
namespace {

// A lock that another thread held at the fork would never be released in the child.
pid_t fork_between_launches() {
  const model::Simulation::Entered no_launch(nullptr);
  std::fflush(nullptr);
  return fork();
}

[[noreturn]] void be_child(int socket, const std::function<void(LineSocket&)>& work) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGTERM, SIG_DFL);
  // It must not keep other children's sockets, or a journal's lock, alive.
  dup2(socket, ChildProcess::kSocket);
  closefrom(ChildProcess::kSocket + 1);
  try {
    LineSocket parent(ChildProcess::kSocket);
    work(parent);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
  }
  _exit(1);
}

}  // namespace

ChildProcess::ChildProcess(const std::function<void(LineSocket&)>& work) : socket(start(work)) {}

int ChildProcess::start(const std::function<void(LineSocket&)>& work) {
  std::array<int, 2> ends{-1, -1};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0)
    pid_ = fork_between_launches();
  if (pid_ == 0) be_child(ends[1], work);
  const int cause = errno;
  close(ends[1]);
  if (pid_ > 0) return ends[0];
  close(ends[0]);
  refuse("cannot start another process: {}", std::generic_category().message(cause));
}

std::string ChildProcess::stop() {
  int status = 0;
  if (pid_ > 0) {
    kill(pid_, SIGKILL);
    while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
    }
    pid_ = -1;
  }
  return WIFSIGNALED(status) ? fmt::format("was ended by signal {}", WTERMSIG(status))
                             : fmt::format("exited with status {}", WEXITSTATUS(status));
}

}  // namespace cubesim
