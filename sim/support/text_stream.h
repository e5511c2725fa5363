#pragma once

#include <fmt/compile.h>

#include <future>
#include <string>
#include <utility>

#include "cubesim/sim/support/output_file.h"

namespace cubesim {

/// Text on its way to a file. Full buffers are compressed and written on another thread.
class TextStream {
 public:
  explicit TextStream(std::string path) : file_(std::move(path)) {}

  /// Appends to room that was made for it beforehand, until the end of its scope.
  class Record {
   public:
    Record(TextStream& stream, std::size_t max_bytes)
        : stream_(stream), at_(stream.room(max_bytes)) {}
    Record(const Record&) = delete;
    Record& operator=(const Record&) = delete;
    ~Record() { stream_.used_ = at_ - stream_.filling_.data(); }

    [[gnu::always_inline]] Record& operator<<(std::string_view text) {
      at_ = std::copy(text.begin(), text.end(), at_);
      return *this;
    }
    [[gnu::always_inline]] Record& operator<<(std::uint64_t number) {
      at_ = fmt::format_to(at_, FMT_COMPILE("{}"), number);
      return *this;
    }

   private:
    TextStream& stream_;
    char* at_;
  };

  TextStream& operator<<(std::string_view text) {
    Record(*this, text.size()) << text;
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
