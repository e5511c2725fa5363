#include "cubesim/tools/bench/child.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <stdexcept>
#include <system_error>

namespace cubesim::bench {
namespace {

Sample& shared_with_children() {
  static void* const memory =
      mmap(nullptr, sizeof(Sample), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  return *static_cast<Sample*>(memory);
}

}  // namespace

Sample in_child(const std::function<Sample()>& work) {
  Sample& sample = shared_with_children();
  sample = {};
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (child == 0) {
    try {
      sample = work();
      _exit(0);
    } catch (const std::exception& error) {
      fmt::print(stderr, "{}\n", error.what());
      _exit(1);
    }
  }
  int status = -1;
  rusage usage{};
  wait4(child, &status, 0, &usage);
  if (status != 0) throw std::runtime_error("the run failed");
  sample.peak_bytes = usage.ru_maxrss * 1024;
  return sample;
}

}  // namespace cubesim::bench
