#pragma once

// Instructions of the vector unit. One repeat handles 256 B of the widest operand, as 128 or 64
// lanes; the mask register says which lanes are on.

#include "cubesim/sim/isa/operand.h"

namespace cubesim {

class Inspector;
struct Chip;

inline constexpr Index kRepeatBlocks = 8;
inline constexpr Index kRepeatBytes = kRepeatBlocks * kBlockBytes;
inline constexpr Index kMaxRepeats = 255;
inline constexpr Index kMaxStride = 255;

constexpr Index lanes_of(DType dtype) { return kRepeatBytes >> info(dtype).log2_bytes; }

/// A bit for each lane of every repeat; or, in counter mode, the number of elements in all.
struct Mask {
  /// The lanes from `begin` up to `end`.
  static constexpr Mask lanes(Index begin, Index end) {
    const auto below = [](Index lane) {
      return lane <= 0 ? 0 : lane >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << lane) - 1;
    };
    return {below(end) & ~below(begin), below(end - 64) & ~below(begin - 64)};
  }
  /// An instruction then ignores its `repeats`.
  static constexpr Mask counter(Index elements) { return {.count = elements, .counts = true}; }
  bool operator==(const Mask&) const = default;

  std::uint64_t low = ~std::uint64_t{0};
  std::uint64_t high = ~std::uint64_t{0};
  Index count = 0;
  bool counts = false;
};

/// A write to the mask register. Restore it, to `Mask{}`, before the kernel ends.
struct SetMask {
  static constexpr std::string_view kName = "set_mask";
  Mask mask;
};

/// An operand in UB. Block b of repeat r lies `r * repeat_stride + b * block_stride` blocks on.
struct Strided {
  Address address{};
  Index block_stride = 1;
  Index repeat_stride = kRepeatBlocks;

  /// Where a lane of elements of `size` bytes lies in UB.
  Index offset(Index repeat, Index lane, Index size) const {
    const Index byte = lane * size;
    return address.offset +
           (repeat * repeat_stride + byte / kBlockBytes * block_stride) * kBlockBytes +
           byte % kBlockBytes;
  }
};

/// The rows of kVectorOps. `s` is the scalar operand.
enum class VOp : std::uint8_t {
  add,
  sub,
  mul,
  div,
  max,
  min,
  add_relu,
  bit_and,
  bit_or,  // a op b
  adds,
  muls,
  maxs,
  mins,
  leaky_relu,
  shl,
  shr,
  shr_round,
  shr_logical,  // a op s
  abs,
  relu,
  bit_not,
  exp,
  ln,
  sqrt,
  rsqrt,
  reciprocal,
  copy,  // op a
  axpy,  // s * a + dst
  mla,   // a * b + dst
  madd,  // a * dst + b
  dup,   // s
};

/// An operation on each lane by itself.
struct VectorOp {
  static constexpr std::string_view kName = "vector";
  VOp op = VOp::copy;
  DType dtype = DType::fp32;
  bool fp32_dst = false;  // for axpy and mla on fp16
  Strided dst{};
  Strided a{};
  Strided b{};
  double scalar = 0;
  Index repeats = 1;
  Mask mask{};  // Core fills this in, from the register.

  DType dst_dtype() const { return fp32_dst ? DType::fp32 : dtype; }
};

enum class Rounding : std::uint8_t { nearest_even, floor, ceil, ties_away, trunc, odd };

/// The wider dtype sets the lanes, so the narrower operand is dense with a repeat stride of 4.
/// Integers saturate. From fp32 to fp32 it rounds to a whole number.
struct Cast {
  static constexpr std::string_view kName = "vconv";
  DType to = DType::fp16;
  DType from = DType::fp32;
  Rounding rounding = Rounding::nearest_even;
  float scale = 1;  // from int32 to fp16 only
  Strided dst{};
  Strided src{};
  Index repeats = 1;
  Mask mask{};

  DType wider() const { return size_of(to) > size_of(from) ? to : from; }
};

enum class Relation : std::uint8_t { lt, gt, le, ge, eq, ne };

/// Writes a bit for each lane, packed. A NaN makes all but `ne` false.
struct Compare {
  static constexpr std::string_view kName = "vcmpv";
  Relation relation = Relation::eq;
  DType dtype = DType::fp32;
  bool with_scalar = false;  // in place of b
  Address bits{};
  Strided a{};
  Strided b{};
  double scalar = 0;
  Index repeats = 1;
  Mask mask{};
};

/// dst = bit ? a : b, with the bits as Compare packs them.
struct Select {
  static constexpr std::string_view kName = "vsel";
  DType dtype = DType::fp32;
  bool with_scalar = false;  // in place of b
  bool same_bits = false;    // every repeat uses those of the first
  Strided dst{};
  Address bits{};
  Strided a{};
  Strided b{};
  double scalar = 0;
  Index repeats = 1;
  Mask mask{};
};

/// Reduces pairs, blocks or repeats, as a balanced tree of neighbours that rounds at each level.
struct Reduce {
  static constexpr std::string_view kName = "vreduce";
  enum class Kind : std::uint8_t { sum, max, min };
  enum class Over : std::uint8_t { pair, block, repeat };
  /// For the max or min of a repeat. The index is the lowest lane that holds it.
  enum class Gives : std::uint8_t { value, value_index, index_value, index };
  Kind kind = Kind::sum;
  Over over = Over::repeat;
  Gives gives = Gives::value;
  DType dtype = DType::fp32;
  Address dst{};
  Strided src{};
  Index dst_stride = 1;  // in the output of one repeat
  Index repeats = 1;
  Mask mask{};

  /// The lanes that make one result, and its bytes.
  Index group_lanes() const {
    return over == Over::pair ? 2 : over == Over::block ? c0(dtype) : lanes_of(dtype);
  }
  Index result_bytes() const {
    return gives == Gives::index ? 4 : size_of(dtype) * (gives == Gives::value ? 1 : 2);
  }
  Index repeat_bytes() const { return lanes_of(dtype) / group_lanes() * result_bytes(); }
};

/// dst = the element at `table` + offset, with a dense u32 byte offset for each lane; or, with
/// `blocks`, for each block. The chip takes any offset in UB: `table_bytes` tells the checks which
/// bytes may be read, and an offset beyond it is refused.
struct Gather {
  static constexpr std::string_view kName = "vgather";
  DType dtype = DType::fp32;
  bool blocks = false;
  Strided dst{};
  Address table{};
  Index table_bytes = 0;
  Address offsets{};
  Index repeats = 1;
  Mask mask{};
};

void inspect(const SetMask& op, Inspector& rules);
void inspect(const VectorOp& op, Inspector& rules);
void inspect(const Cast& op, Inspector& rules);
void inspect(const Compare& op, Inspector& rules);
void inspect(const Select& op, Inspector& rules);
void inspect(const Reduce& op, Inspector& rules);
void inspect(const Gather& op, Inspector& rules);

bool has_cast(const Chip& chip, DType from, DType to);

}  // namespace cubesim
