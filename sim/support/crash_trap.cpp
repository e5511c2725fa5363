#include "cubesim/sim/support/crash_trap.h"

#include <fmt/core.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <string_view>

namespace cubesim {
namespace {

[[gnu::tls_model("initial-exec")]] thread_local CrashTrap* volatile current_trap = nullptr;
std::atomic<bool> has_sprung = false;

[[noreturn]] void give_up() {
  constexpr std::string_view kMessage =
      "error: [crash] the process crashed outside the kernel's own code. If the kernel is yours, "
      "it may have "
      "overwritten memory; otherwise this is a bug in cubesim\n";
  [[maybe_unused]] const auto written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(1);
}

}  // namespace

void enable_crash_traps() {
  static std::array<char, 1 << 16> signal_stack;  // An overflowed stack has no room for a handler.
  const stack_t stack{.ss_sp = signal_stack.data(), .ss_flags = 0, .ss_size = signal_stack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action {};
  action.sa_handler = CrashTrap::on_signal;
  action.sa_flags = SA_ONSTACK | SA_NODEFER | SA_RESTART;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGVTALRM})
    sigaction(signal, &action, nullptr);
  const itimerval each_second{{1, 0}, {1, 0}};
  setitimer(ITIMER_VIRTUAL, &each_second, nullptr);
}

CrashTrap::CrashTrap(const volatile Index* progress) : outer_(current_trap), progress_(progress) {
  current_trap = this;
}
CrashTrap::~CrashTrap() { current_trap = outer_; }
CrashTrap::Pause::Pause() : paused_(current_trap) { current_trap = nullptr; }
CrashTrap::Pause::~Pause() { current_trap = paused_; }

void CrashTrap::on_signal(int signal) {
  CrashTrap* trap = current_trap;
  if (signal == SIGVTALRM) {
    if (trap == nullptr || trap->progress_ == nullptr) return;
    const Index progress = *trap->progress_;
    trap->idle_seconds_ = progress == trap->last_progress_ ? trap->idle_seconds_ + 1 : 1;
    trap->last_progress_ = progress;
    if (trap->idle_seconds_ < kHangSeconds) return;
  }
  if (trap == nullptr || has_sprung.exchange(true)) give_up();
  // The code may have died holding a lock, such as malloc's, on which the report would then wait.
  constexpr unsigned kSecondsToReport = 20;
  std::signal(SIGALRM, [](int /*signal*/) { give_up(); });
  alarm(kSecondsToReport);
  siglongjmp(trap->landing_, signal);
}

std::string CrashTrap::explain(int signal) {
  switch (signal) {
    case SIGVTALRM: return fmt::format("ran for {} s without issuing an instruction", kHangSeconds);
    case SIGABRT: return "aborted (SIGABRT), as a failed assertion does";
    case SIGFPE: return "crashed on an integer division by zero (SIGFPE)";
    case SIGSEGV:
    case SIGBUS: return "crashed on a bad pointer or a stack overflow (SIGSEGV)";
    default:
      return "crashed on undefined behaviour that the compiler had turned into a trap (SIGILL)";
  }
}

}  // namespace cubesim
