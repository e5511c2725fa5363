#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "cubesim/sim/isa/range.h"
#include "cubesim/sim/support/pages.h"

namespace cubesim {

/// Which bytes of a memory hold a value that somebody wrote.
///
/// It keeps a state for each page of 512 B, and a bit for each byte only in pages that are mixed.
class Shadow {
 public:
  /// The bytes that word() and set_word() cover, a bit each; 1 is defined.
  static constexpr Index kWordBytes = 64;

  /// Makes all of `bytes` undefined.
  void reset(Index bytes);

  bool defined(const Range& range) const {
    return pages_defined(range.begin >> kPageShift, (range.end() - 1) >> kPageShift) ||
           runs_defined(range);
  }
  void define(const Range& range) {
    if (!pages_defined(range.begin >> kPageShift, (range.end() - 1) >> kPageShift))
      set(range, true);
  }
  void set(const Range& range, bool defined);

  std::uint64_t word(Index address) const;
  void set_word(Index address, std::uint64_t bits);
  /// The first undefined run of bytes in [begin, end).
  std::optional<Range> first_undefined(Index begin, Index end) const;

  /// Convert to and from an image with a byte for each byte, 0 where it is defined. The image
  /// starts at the address `origin`, a multiple of kWordBytes.
  void expand(const Range& range, std::byte* image, Index origin) const;
  void compress(const Range& range, const std::byte* image, Index origin);

  /// Changes whenever any byte's state does.
  std::uint64_t version() const { return version_; }

 private:
  static constexpr int kPageShift = 9;
  static constexpr Index kPageBytes = 1 << kPageShift;

  bool pages_defined(Index first, Index last) const {
    std::uint64_t wanted = ~std::uint64_t{0} << (first & 63);
    for (Index i = first >> 6; i < last >> 6; ++i, wanted = ~std::uint64_t{0}) {
      if ((wanted & ~full_[i]) != 0) return false;
    }
    return (wanted & ~full_[last >> 6] & ~std::uint64_t{0} >> (63 - (last & 63))) == 0;
  }
  bool runs_defined(const Range& range) const;
  void set_pages(Index first, Index end, bool defined);

  Index capacity_ = 0;
  std::vector<std::uint64_t> full_;  // a bit for each page
  std::vector<std::uint64_t> mixed_;
  Pages bits_;
  std::uint64_t version_ = 0;
};

/// The shadow of a tensor. Most outputs are never read back, so writes are only noted until then.
class GmShadow {
 public:
  explicit GmShadow(Index bytes) : bytes_(bytes) {}

  void define_all();
  bool all_defined() const { return all_defined_; }
  void define(const Range& range);
  Shadow& get();

 private:
  Index bytes_;
  bool all_defined_ = false;
  std::vector<Range> pending_;
  std::optional<Shadow> shadow_;
};

}  // namespace cubesim
