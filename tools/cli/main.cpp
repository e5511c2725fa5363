#include <fmt/format.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>

#include "cubesim/sim/support/crash_trap.h"
#include "cubesim/sim/support/error.h"
#include "cubesim/sim/support/text.h"
#include "cubesim/sim/trace/report.h"
#include "cubesim/tools/cli/commands.h"
#include "cubesim/tools/runner/version.h"

namespace cubesim::cli {
namespace {

struct Command {
  std::string_view name;
  std::string_view arguments;
  std::string_view summary;
  int (*run)(const Arguments&);
};

constexpr std::array kCommands{
    Command{"run", "KERNEL|RUN.yaml|KERNEL.cpp [OPTION]...",
            "simulate a kernel: its outputs, its time and its faults", run_command},
    Command{"sweep", "SWEEP.yaml [OPTION]...",
            "run a kernel over a space of parameters and chips, into a CSV", sweep_command},
    Command{"tune", "KERNEL|KERNEL.cpp [OPTION]...",
            "find a kernel's fastest tiling for one problem", tune_command},
    Command{"trace", "summary|stalls|critical-path|diff|view FILE [OPTION]...",
            "explain where a traced run's time went", trace_command},
    Command{"convert", "IN OUT [OPTION]...",
            "reorder a matrix between layouts and packed formats, on the host", convert_command},
    Command{"new", "NAME", "write NAME.cpp, a working kernel to start from", new_command},
    Command{"list", "[kernels|chips]", "show the stock kernels and chips", list_command},
};

void print_usage(std::FILE* stream) {
  fmt::print(stream, "cubesim simulates kernels for Ascend NPUs.\n\n");
  for (const Command& command : kCommands) {
    fmt::print(stream, "  cubesim {} {}\n      {}\n", command.name, command.arguments,
               command.summary);
  }
  fmt::print(
      stream,
      "\nTry 'cubesim run matmul', and 'cubesim run matmul --help' for its parameters.\n"
      "The exit status is 0 if all is well, 1 if the kernel is at fault, 2 if the request is.\n");
}

// Files get their names only once they are whole, and workers end with their parent.
void stop_at_once(int signal) {
  constexpr std::string_view kMessage =
      "\ninterrupted; no file is half written, and a sweep resumes with the same command\n";
  [[maybe_unused]] const auto written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(128 + signal);
}

// A chip is thousands of small objects, and the faults on their pages are much of a short run.
void put_heap_on_huge_pages() {
  constexpr std::uintptr_t kHugePage = 2 << 20;
  constexpr int kStep = 64 << 20;
  mallopt(M_TOP_PAD, kStep);
  mallopt(M_MMAP_THRESHOLD, 2 * kHugePage);
  char* const end = static_cast<char*>(sbrk(0));
  // It makes the heap grow, and takes up what lies before the first huge page.
  const std::size_t before = -reinterpret_cast<std::uintptr_t>(end) % kHugePage;
  [[maybe_unused]] static void* volatile filler = std::malloc(before + kHugePage / 8);
  madvise(end + before, kStep - kHugePage, MADV_HUGEPAGE);
}

int dispatch(Arguments arguments) {
  std::ranges::replace(arguments, std::string("-h"), std::string("--help"));
  if (arguments.empty()) {
    print_usage(stderr);
    return static_cast<int>(Report::Status::invalid);
  }
  if (arguments[0] == "--version") {
    fmt::print("cubesim {}\n", full_version());
    return 0;
  }
  const bool wants_help = arguments[0] == "--help" || arguments[0] == "help";
  if (wants_help ||
      ((arguments[0] == "new" || arguments[0] == "list") && arguments.back() == "--help")) {
    print_usage(stdout);
    return 0;
  }
  std::vector<std::string> names;
  names.reserve(kCommands.size());
  for (const Command& command : kCommands) names.emplace_back(command.name);
  return kCommands.at(find_name("command", arguments[0], names))
      .run({arguments.begin() + 1, arguments.end()});
}

}  // namespace
}  // namespace cubesim::cli

int main(int argc, char** argv) {
  cubesim::cli::put_heap_on_huge_pages();
  cubesim::enable_crash_traps();
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, cubesim::cli::stop_at_once);
  // With these ignored, a closed pipe or a file past its limit is an error with a message.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
  setenv("OPENBLAS_NUM_THREADS", "1", 1);  // More are started if a reference turns out large.
  try {
    const int status = cubesim::cli::dispatch({argv + 1, argv + argc});
    if (std::fflush(stdout) != 0)
      throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
    return status;
  } catch (const std::bad_alloc&) {
    std::fputs("error: the host is out of memory\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
  }
  return static_cast<int>(cubesim::Report::Status::invalid);
}
