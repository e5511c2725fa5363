#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace cubesim {

/// A queue for hot paths: it allocates nothing while empty, and reuses its elements in place.
template <class T>
class Fifo {
 public:
  bool empty() const { return head_ == tail_; }
  std::uint32_t size() const { return tail_ - head_; }
  T& front() { return (*this)[0]; }
  T& operator[](std::uint32_t position) { return slots_[(head_ + position) & mask_]; }
  void pop() { ++head_; }
  void clear() { head_ = tail_; }

  /// Adds an element and returns it. It still holds the value that its slot last had.
  T& push() {
    if (size() == mask_ + 1) [[unlikely]]
      grow();
    return slots_[tail_++ & mask_];
  }

 private:
  [[gnu::noinline]] void grow() {
    std::vector<T> larger(std::max<std::uint32_t>(1, 2 * size()));
    for (std::uint32_t i = 0; i < size(); ++i) larger[i] = std::move((*this)[i]);
    tail_ = size();
    head_ = 0;
    slots_ = std::move(larger);
    mask_ = static_cast<std::uint32_t>(slots_.size()) - 1;
  }

  std::vector<T> slots_;
  std::uint32_t mask_ = UINT32_MAX;  // the number of slots, less one
  std::uint32_t head_ = 0;
  std::uint32_t tail_ = 0;
};

}  // namespace cubesim
