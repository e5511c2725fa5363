#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "cubesim/sim/config/chip.h"
#include "cubesim/sim/data/tensor.h"
#include "cubesim/sim/isa/operand.h"
#include "cubesim/sim/isa/range.h"

namespace cubesim {

/// An instruction that the chip would refuse.
class IllegalInstruction : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class... Args>
[[noreturn, gnu::cold]] void illegal(fmt::format_string<Args...> message, Args&&... args) {
  throw IllegalInstruction(fmt::format(message, std::forward<Args>(args)...));
}

/// A tensor in GM, as instructions see it. Region 0 is no tensor.
struct GmRegion {
  enum class Role : std::uint8_t { input, output, workspace };
  std::string name;
  TensorSpec spec;
  Role role = Role::output;
  Index base = 0;  // its physical address
  Index bytes = 0;
  std::byte* data = nullptr;  // null when only timing is simulated
  bool is_control = false;    // a read-only tensor that has its bytes even then
};

struct Access {
  enum class Kind : std::uint8_t { read, write, atomic };
  bool writes() const { return kind != Kind::read; }

  Range range;
  int region;
  Space space;
  Kind kind;
  bool bypass_l2 = false;
};

/// The bytes that one instruction touches. Bounds, timing, L2 and the checks all work from it.
/// Its writes are all in one memory, and if it has any, it ends with one.
using Footprint = std::vector<Access>;

/// The smallest contiguous range that holds what `footprint` reads, or writes, in `space`.
Range bounds_of(const Footprint& footprint, Space space, bool written);

/// What each instruction's inspect() states its rules and its footprint to. A broken rule throws
/// IllegalInstruction.
class Inspector {
 public:
  Inspector(const Chip& chip, CoreKind core, const std::vector<GmRegion>& tensors)
      : chip(chip), core(core), tensors_(tensors) {}

  void field(const char* name, Index value, Index min, Index max) const {
    if (value < min || value > max) [[unlikely]]
      fail_field(name, value, min, max);
  }
  void field(const char* name, Index value, Index max) const { field(name, value, 0, max); }

  /// Requires an operand to be in `space`, and aligned as that space asks or to `alignment`.
  void operand(const char* name, const Address& address, Space space, Index alignment = 0) const {
    if (alignment == 0) alignment = kAlignment[space];
    if (address.space != space || (address.offset & (alignment - 1)) != 0 || is_far(address) ||
        (space != GM && owner(space) != core)) [[unlikely]] {
      fail_operand(name, address, space, alignment);
    }
  }

  /// The same, for a buffer of another core of the block.
  void peer_operand(const char* name, const Address& address) const;

  /// Requires that the chip has this path.
  void path(Space from, Space to) const {
    if (chip.paths[from][to].bytes_per_cycle == 0) [[unlikely]]
      fail_path(from, to);
  }
  void reads(const Address& at, Index run, Index count = 1, Index stride = 0) {
    touch(Access::Kind::read, at, run, count, stride);
  }
  void writes(const Address& at, Index run, Index count = 1, Index stride = 0) {
    const bool atomic = at.space == GM && modes.atomic != Atomic::none;
    touch(atomic ? Access::Kind::atomic : Access::Kind::write, at, run, count, stride);
  }

  const Chip& chip;
  const CoreKind core;
  bool has_peers = false;  // the launch is on both kinds of core
  Index ranks = 1;
  Modes modes;
  Footprint footprint;

 private:
  // So far outside any memory that sums of it could overflow.
  static bool is_far(const Address& address) {
    constexpr Index kFar = Index{1} << 60;
    return address.offset < -kFar || address.offset > kFar;
  }
  void touch(Access::Kind kind, const Address& at, Index run, Index count, Index stride) {
    if (run <= 0 || count <= 0) return;
    const Access& access = footprint.emplace_back(Access{
        Range::strided(at.offset, run, count, stride), at.region, at.space, kind, at.bypass_l2});
    if (at.space == GM || access.range.begin < 0 || access.range.end() > chip.buffers[at.space]) {
      check_bounds(access);
    }
  }

  void check_bounds(const Access& access) const;
  [[noreturn]] static void fail_field(const char* name, Index value, Index min, Index max);
  [[noreturn]] void fail_operand(const char* name, const Address& address, Space space,
                                 Index alignment) const;
  [[noreturn]] void fail_path(Space from, Space to) const;

  const std::vector<GmRegion>& tensors_;
};

/// The memories that an instruction which only moves bytes works on: each from its start.
struct Ends {
  const Chip& chip;
  std::byte* dst;
  const std::byte* src;
  bool dst_is_cold = false;  // a result too large for the host's caches
};

}  // namespace cubesim
