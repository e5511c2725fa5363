#include "cubesim/sim/support/pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include "cubesim/sim/support/error.h"
#include "cubesim/sim/support/text.h"

namespace cubesim {

Pages::Pages(Index bytes, Use use) {
  if (bytes == 0) return;
  const auto size = static_cast<std::size_t>(bytes);
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) refuse("the host cannot give {} of memory", format_bytes(bytes));
  if (use == Use::dense) madvise(memory, size, MADV_HUGEPAGE);
  memory_ = {static_cast<std::byte*>(memory), Unmap{size}};
}

void Pages::Unmap::operator()(std::byte* memory) const { munmap(memory, bytes); }

Index host_memory_bytes() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

}  // namespace cubesim
