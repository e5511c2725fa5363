#pragma once

#include <charconv>
#include <cstring>
#include <future>
#include <string>
#include <utility>

#include "cubesim/sim/support/index.h"
#include "cubesim/sim/support/output_file.h"

namespace cubesim {

/// Text on its way to a file. Full buffers are compressed and written on another thread.
class TextStream {
 public:
  explicit TextStream(std::string path) : file_(std::move(path)) {}

  TextStream& operator<<(std::string_view text) {
    std::memcpy(room(text.size()), text.data(), text.size());
    used_ += text.size();
    return *this;
  }
  TextStream& operator<<(Index number) {
    constexpr std::size_t kMaxDigits = 20;
    char* const begin = room(kMaxDigits);
    used_ += std::to_chars(begin, begin + kMaxDigits, number).ptr - begin;
    return *this;
  }

  void commit() {
    hand_over(0);
    writing_.get();
    file_.commit();
  }

 private:
  char* room(std::size_t bytes) {
    if (used_ + bytes > filling_.size()) [[unlikely]]
      hand_over(bytes);
    return filling_.data() + used_;
  }

  [[gnu::noinline]] void hand_over(std::size_t needed) {
    constexpr std::size_t kBufferBytes = 1 << 20;
    if (writing_.valid()) writing_.get();
    filling_.swap(full_);
    writing_ = std::async(std::launch::async, [this, bytes = std::exchange(used_, 0)] {
      file_.write({full_.data(), bytes});
    });
    filling_.resize(std::max(needed, kBufferBytes));
  }

  OutputFile file_;
  std::string filling_;
  std::string full_;
  std::size_t used_ = 0;
  std::future<void> writing_;  // last, so that it ends before what it uses
};

}  // namespace cubesim
