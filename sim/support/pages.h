#pragma once

#include <cstddef>
#include <memory>

#include "cubesim/sim/support/index.h"

namespace cubesim {

/// Zeroed, page-aligned memory that costs nothing until it is touched.
class Pages {
 public:
  /// Dense memory will be touched throughout, and so gains from huge pages.
  enum class Use { dense, sparse };

  Pages() = default;
  Pages(Index bytes, Use use);

  std::byte* data() const { return memory_.get(); }
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data());
  }

 private:
  struct Unmap {
    void operator()(std::byte* memory) const;
    std::size_t bytes;
  };
  std::unique_ptr<std::byte, Unmap> memory_;
};

/// Working room that is kept from one use to the next. Growing it loses what it held.
class Scratch {
 public:
  template <class T = std::byte>
  T* get(Index count) {
    const Index bytes = count * Index{sizeof(T)};
    if (bytes > capacity_) {
      pages_ = Pages(2 * bytes, Pages::Use::sparse);
      capacity_ = 2 * bytes;
    }
    return pages_.as<T>();
  }

 private:
  Pages pages_;
  Index capacity_ = 0;
};

/// The host's physical memory, in bytes.
Index host_memory_bytes();

}  // namespace cubesim
