#pragma once

#include <csetjmp>
#include <optional>
#include <string>

#include "cubesim/sim/support/index.h"

namespace cubesim {

/// Lets CrashTrap work, by taking over the signals of a crash and the CPU-time timer. That is for a
/// program's main() to decide; a debugger still sees the signal first.
void enable_crash_traps();

/// Turns a crash in users' code, or a loop that makes no progress, into a message. Whatever that
/// code held is leaked, so the program should report it and end.
class CrashTrap {
 public:
  static constexpr int kHangSeconds = 10;

  /// Runs `code`, and returns how it died if it did. With `progress`, that value must keep
  /// changing.
  template <class Code>
  static std::optional<std::string> run(const Code& code,
                                        const volatile Index* progress = nullptr) {
    CrashTrap trap(progress);
    if (const int signal = sigsetjmp(trap.landing_, 0)) return explain(signal);
    code();
    return std::nullopt;
  }

  /// Sets the current trap aside, for long work that is not the user's.
  class Pause {
   public:
    Pause();
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

   private:
    CrashTrap* paused_;
  };

  CrashTrap(const CrashTrap&) = delete;
  CrashTrap& operator=(const CrashTrap&) = delete;

 private:
  friend void enable_crash_traps();
  explicit CrashTrap(const volatile Index* progress);
  ~CrashTrap();
  static void on_signal(int signal);
  static std::string explain(int signal);

  sigjmp_buf landing_;
  CrashTrap* outer_;
  const volatile Index* progress_;
  Index last_progress_ = -1;
  int idle_seconds_ = 0;
};

}  // namespace cubesim
