#pragma once

#include <boost/context/stack_context.hpp>

#ifdef CUBESIM_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

namespace cubesim::model {

/// Tells AddressSanitizer that code runs on a fibre's stack, for as long as it lives.
class StackNotice {
 public:
#ifdef CUBESIM_ADDRESS_SANITIZER
  explicit StackNotice(const boost::context::stack_context& stack) {
    __sanitizer_start_switch_fiber(nullptr, static_cast<char*>(stack.sp) - stack.size, stack.size);
    __sanitizer_finish_switch_fiber(nullptr, &previous_, &previous_size_);
  }
  ~StackNotice() {
    __sanitizer_start_switch_fiber(nullptr, previous_, previous_size_);
    __sanitizer_finish_switch_fiber(nullptr, nullptr, nullptr);
  }

  /// A fibre's first frames never return, so their guards would stay.
  static void clear(const boost::context::stack_context& stack) {
    constexpr std::size_t kFirstFrames = 1 << 14;
    __asan_unpoison_memory_region(static_cast<char*>(stack.sp) - kFirstFrames, kFirstFrames);
  }

 private:
  const void* previous_ = nullptr;
  std::size_t previous_size_ = 0;
#else
  explicit StackNotice(const boost::context::stack_context& /*stack*/) {}
  static void clear(const boost::context::stack_context& /*stack*/) {}
#endif
};

}  // namespace cubesim::model
