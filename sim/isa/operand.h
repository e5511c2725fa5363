#pragma once

#include "cubesim/sim/config/hardware.h"
#include "cubesim/sim/data/convert.h"

namespace cubesim {

/// A byte in one of the memories.
struct Address {
  Space space = GM;
  Index offset = 0;  // from the start of the buffer; in GM, from the start of the tensor
  int region = 0;    // in GM the tensor; on the core the tile that messages name, or 0 for none
  bool bypass_l2 = false;  // in GM: the hint that L2 should neither serve nor keep these bytes

  constexpr Address operator+(Index bytes) const {
    return {space, offset + bytes, region, bypass_l2};
  }
};

enum class Atomic : std::uint8_t { none, add, max, min };

/// Whether fp32 operands of mmad are first rounded to a shorter mantissa, and how.
enum class Hf32 : std::uint8_t { off, nearest_even, ties_away };

/// The mode registers. Each instruction sees them as they were when it was issued.
struct Modes {
  Atomic atomic = Atomic::none;
  DType atomic_dtype = DType::fp32;
  Hf32 hf32 = Hf32::off;
  Overflow overflow = Overflow::ieee;
};

/// How mmad and fixpipe use the full/empty bits of L0C, which let them overlap without flags.
enum class UnitFlag : std::uint8_t {
  off = 0,
  keep = 2,   // waits for the piece, and leaves its bit as it is
  final = 3,  // waits for the piece, and hands it to the other unit
};

}  // namespace cubesim
