#pragma once

// Whether a kernel's tiles fit, and where in UB they go.

#include "cubesim/sim/api/kernel.h"

namespace cubesim {

/// The first buffer that is too small for what is needed of it, in words; or nothing.
inline std::optional<std::string> misfit(const Chip& chip,
                                         std::initializer_list<std::pair<Space, Index>> needs) {
  for (const auto& [buffer, needed] : needs) {
    if (needed > chip.buffers[buffer])
      return fmt::format("{} needs {} B and has {} B", name(buffer), needed, chip.buffers[buffer]);
  }
  return std::nullopt;
}

/// Addresses of UB that are a multiple of this apart are in one bank group, on every chip.
inline constexpr Index kBankRowBytes = 2 * kRepeatBytes;

/// How far into a row of banks a second source does best, with the first at its start. Where a bank
/// group serves one read at a time, the two take different halves of the groups.
inline Index best_skew(const Chip& chip) {
  return chip.vector.banks.reads_per_group == 1 ? kRepeatBytes : 0;
}

/// Keeps the tiles that are placed in its scope out of the start of UB, so that a kernel can choose
/// the banks of a ring.
class UbCursor {
 public:
  explicit UbCursor(Core& core) : buffers_(core.buffers()) {}
  UbCursor(const UbCursor&) = delete;
  UbCursor& operator=(const UbCursor&) = delete;
  ~UbCursor() { clear(); }

  /// The next tile goes to the first room at or after `offset`.
  void skip_to(Index offset, Where where = {}) {
    clear();
    skipped_ = buffers_.place(UB, "skipped", offset, 0, where);
  }

 private:
  void clear() {
    if (skipped_) buffers_.remove(*skipped_);
  }

  BufferMap& buffers_;
  std::optional<Address> skipped_;
};

/// The last place in UB for `bytes` that is `skew` into a row of banks, or else `least`. A write
/// conflicts only with reads of its own bank, so results do well far from their sources.
inline Index far_end(const Chip& chip, Index bytes, Index least, Index skew = 0) {
  const Index last = chip.buffers[UB] - bytes;
  return std::max(least, last - (last + kBankRowBytes - skew) % kBankRowBytes);
}

}  // namespace cubesim
