#include "cubesim/sim/support/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace cubesim {

void parallel_for(Index count, int threads, const std::function<void(Index)>& task) {
  std::atomic<Index> next = 0;
  const auto work = [&] {
    for (Index i = next++; i < count; i = next++) task(i);
  };
  std::vector<std::future<void>> helpers;
  for (Index i = 1; i < std::min<Index>(threads, count); ++i)
    helpers.push_back(std::async(std::launch::async, work));
  work();
  for (std::future<void>& helper : helpers) helper.get();
}

int host_threads() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

}  // namespace cubesim
