#pragma once

#include <bit>
#include <numeric>

#include "cubesim/sim/data/shape.h"
#include "cubesim/sim/isa/vector.h"

namespace cubesim {

/// The lanes that one vector instruction works on, under either mask mode.
class Lanes {
 public:
  Lanes(DType widest, Index repeats, const Mask& mask) : width(lanes_of(widest)), repeats(repeats) {
    const Mask all = Mask::lanes(0, width);
    each_ = last_ = {mask.low & all.low, mask.high & all.high};
    if (mask.counts) {
      this->repeats = ceil_div(mask.count, width);
      each_ = all;
      last_ = Mask::lanes(0, mask.count - (this->repeats - 1) * width);
    }
    if (each_ == Mask::lanes(0, 0)) this->repeats = 0;
  }

  bool on(Index repeat, Index lane) const {
    return test(repeat + 1 == repeats ? last_ : each_, lane);
  }
  /// Whether every lane of these repeats is on.
  bool full(Span some) const {
    return (some.end() == repeats ? last_ : each_) == Mask::lanes(0, width);
  }
  /// One past the highest lane that is on in the first repeat.
  Index reach() const {
    const Mask& bits = repeats == 1 ? last_ : each_;
    return bits.high != 0 ? 128 - std::countl_zero(bits.high) : 64 - std::countl_zero(bits.low);
  }

  /// Whether two repeats may share a block of `operand`, as when they accumulate.
  bool revisit(const Strided& operand, DType dtype) const {
    if (repeats < 2) return false;
    const Index blocks = blocks_for(reach(), dtype);
    if (operand.repeat_stride > (blocks - 1) * operand.block_stride) return false;
    if (operand.repeat_stride == 0) return true;
    const Index common = std::gcd(operand.repeat_stride, operand.block_stride);
    return operand.block_stride / common < repeats && operand.repeat_stride / common < blocks;
  }

  /// Calls visit(repeats, lanes) for each run of lanes that is on throughout some of `within`.
  template <class Visit>
  void for_each_run(Span within, Visit visit) const {
    const bool has_tail = within.end() == repeats && last_ != each_;
    const Span body{within.begin, within.size - (has_tail ? 1 : 0)};
    if (body.size > 0) runs_of(each_, body, visit);
    if (has_tail) runs_of(last_, {repeats - 1, 1}, visit);
  }

  /// The same, with runs cut so that each is contiguous in `operand`.
  template <class Visit>
  void for_each_run(Span within, const Strided& operand, DType dtype, Visit visit) const {
    for_each_run(within, [&](Span some, Span lanes) {
      if (operand.block_stride == 1) return visit(some, lanes);
      for (Index lane = lanes.begin, count = 0; lane < lanes.end(); lane += count) {
        count = std::min(c0(dtype) - (lane & (c0(dtype) - 1)), lanes.end() - lane);
        visit(some, Span{lane, count});
      }
    });
  }

  /// Calls visit(repeat, lane) for each lane that is on. It is slow.
  template <class Visit>
  void for_each_lane(Visit visit) const {
    for (Index repeat = 0; repeat < repeats; ++repeat) {
      for (Index lane = 0; lane < width; ++lane) {
        if (on(repeat, lane)) visit(repeat, lane);
      }
    }
  }

  Index width;
  Index repeats;

 private:
  static bool test(const Mask& bits, Index lane) {
    return ((lane < 64 ? bits.low : bits.high) >> (lane & 63) & 1) != 0;
  }

  // The first lane from `lane` on that is in the given state, or 128.
  static Index next(const Mask& bits, Index lane, bool state) {
    const Mask rest = Mask::lanes(lane, 128);
    const std::uint64_t low = (state ? bits.low : ~bits.low) & rest.low;
    return low != 0 ? std::countr_zero(low)
                    : 64 + std::countr_zero((state ? bits.high : ~bits.high) & rest.high);
  }

  template <class Visit>
  void runs_of(const Mask& bits, Span some, Visit& visit) const {
    for (Index lane = next(bits, 0, true), end = 0; lane < width; lane = next(bits, end, true)) {
      end = next(bits, lane, false);
      visit(some, Span{lane, end - lane});
    }
  }

  Mask each_;
  Mask last_;
};

inline Lanes lanes_of(const VectorOp& op) { return {op.dst_dtype(), op.repeats, op.mask}; }
inline Lanes lanes_of(const Cast& op) { return {op.wider(), op.repeats, op.mask}; }
inline Lanes lanes_of(const Select& op) { return {op.dtype, op.repeats, op.mask}; }
inline Lanes lanes_of(const Reduce& op) { return {op.dtype, op.repeats, op.mask}; }
inline Lanes lanes_of(const Gather& op) {
  return {op.dtype, op.repeats, op.blocks ? Mask{} : op.mask};
}
/// Some chips compare whole repeats, whatever the mask.
Lanes lanes_of(const Compare& op, const Chip& chip);

/// Calls visit(repeats, results) for each run of one repeat's results that a reduction writes.
template <class Visit>
void for_each_result(const Reduce& op, const Lanes& lanes, Span within, bool fills_empty,
                     Visit visit) {
  const Index group = op.group_lanes();
  if (fills_empty) return visit(within, Span{0, lanes.width / group});
  lanes.for_each_run(within, [&](Span some, Span on) {
    visit(some, Span{on.begin / group, ceil_div(on.end(), group) - on.begin / group});
  });
}

}  // namespace cubesim
