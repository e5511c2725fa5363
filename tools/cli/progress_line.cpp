#include "cubesim/tools/cli/progress_line.h"

#include <unistd.h>

#include <cstdio>

namespace cubesim::cli {
namespace {

constexpr const char* kClearLine = "\r\033[K";

}  // namespace

ProgressLine::~ProgressLine() {
  if (last_shown_ != start_) std::fputs(kClearLine, stderr);
}

void ProgressLine::show(const RunProgress& progress) {
  using namespace std::chrono_literals;
  const Clock::time_point now = Clock::now();
  const bool verifying = progress.phase == RunProgress::Phase::verifying;
  if (now - start_ < 400ms || (now - last_shown_ < 100ms && !verifying) ||
      isatty(STDERR_FILENO) == 0)
    return;
  last_shown_ = now;
  std::string text =
      verifying ? "verifying" : fmt::format("simulating: {} instructions", progress.instructions);
  if (progress.fraction > 0) {
    const double elapsed = std::chrono::duration<double>(now - start_).count();
    text += fmt::format(", {:.0f}%, about {:.0f} s left", 100 * progress.fraction,
                        elapsed * (1 / progress.fraction - 1));
  }
  fmt::print(stderr, "{}{}", kClearLine, text);
}

}  // namespace cubesim::cli
