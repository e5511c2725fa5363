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

bool ProgressLine::is_due(bool at_once) {
  using namespace std::chrono_literals;
  const Clock::time_point now = Clock::now();
  if (now - start_ < 400ms || (now - last_shown_ < 100ms && !at_once) || isatty(STDERR_FILENO) == 0)
    return false;
  last_shown_ = now;
  return true;
}

void ProgressLine::print(const std::string& text, double fraction) const {
  if (fraction <= 0) return fmt::print(stderr, "{}{}", kClearLine, text);
  constexpr std::size_t kCells = 20;
  const double elapsed = std::chrono::duration<double>(last_shown_ - start_).count();
  fmt::print(stderr, "{}[{:<{}}] {}, {:.0f}%, about {:.0f} s left", kClearLine,
             std::string(static_cast<std::size_t>(fraction * kCells), '#'), kCells, text,
             100 * fraction, elapsed * (1 / fraction - 1));
}

void ProgressLine::show(const RunProgress& progress) {
  const bool verifying = progress.phase == RunProgress::Phase::verifying;
  if (!is_due(verifying)) return;
  print(verifying ? "verifying" : fmt::format("simulating: {} instructions", progress.instructions),
        progress.fraction);
}

void ProgressLine::show(Index done, Index total) {
  if (is_due(done == total))
    print(fmt::format("{} of {} points", done, total),
          static_cast<double>(done) / static_cast<double>(total));
}

}  // namespace cubesim::cli
