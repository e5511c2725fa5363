#include "cubesim/sim/check/vector_taint.h"

#include "cubesim/sim/isa/lanes.h"
#include "cubesim/sim/isa/vector_table.h"

namespace cubesim {
namespace {

// An aligned element, which never straddles two words of the shadow.
struct Element {
  Element(Index address, Index bytes)
      : address(address), bits(((std::uint64_t{1} << bytes) - 1) << (address & 63)) {}
  Element(const Strided& operand, DType dtype, Index repeat, Index lane)
      : Element(operand.offset(repeat, lane, size_of(dtype)), size_of(dtype)) {}

  bool defined(const Shadow& ub) const { return (ub.word(address) & bits) == bits; }
  void set(Shadow& ub, bool defined) const {
    ub.set_word(address, defined ? ub.word(address) | bits : ub.word(address) & ~bits);
  }

  Index address;
  std::uint64_t bits;
};

}  // namespace

void carry_undefined(const VectorOp& op, const Chip& /*chip*/, Shadow& ub) {
  using enum VectorOpInfo::Operands;
  const VectorOpInfo& row = info(op.op);
  lanes_of(op).for_each_lane([&](Index repeat, Index lane) {
    const Element dst(op.dst, op.dst_dtype(), repeat, lane);
    dst.set(ub, (!row.reads(kA) || Element(op.a, op.dtype, repeat, lane).defined(ub)) &&
                    (!row.reads(kB) || Element(op.b, op.dtype, repeat, lane).defined(ub)) &&
                    (!row.reads(kDst) || dst.defined(ub)));
  });
}

void carry_undefined(const Cast& op, const Chip& /*chip*/, Shadow& ub) {
  lanes_of(op).for_each_lane([&](Index repeat, Index lane) {
    Element(op.dst, op.to, repeat, lane)
        .set(ub, Element(op.src, op.from, repeat, lane).defined(ub));
  });
}

// A byte of bits serves eight lanes, of which some may be padding; one defined lane is enough.
void carry_undefined(const Compare& op, const Chip& chip, Shadow& ub) {
  const Lanes lanes = lanes_of(op, chip);
  for (Index byte = 0; byte < lanes.repeats * lanes.width / 8; ++byte) {
    const Index repeat = 8 * byte / lanes.width;
    bool any_on = false;
    bool any_defined = false;
    for (Index lane = 8 * byte % lanes.width, end = lane + 8; lane < end; ++lane) {
      if (!lanes.on(repeat, lane)) continue;
      any_on = true;
      any_defined |= Element(op.a, op.dtype, repeat, lane).defined(ub) &&
                     (op.with_scalar || Element(op.b, op.dtype, repeat, lane).defined(ub));
    }
    Element(op.bits.offset + byte, 1).set(ub, any_defined || !any_on);
  }
}

void carry_undefined(const Select& op, const Chip& /*chip*/, Shadow& ub) {
  const Lanes lanes = lanes_of(op);
  lanes.for_each_lane([&](Index repeat, Index lane) {
    const Element bit(op.bits.offset + ((op.same_bits ? 0 : repeat * lanes.width) + lane) / 8, 1);
    Element(op.dst, op.dtype, repeat, lane)
        .set(ub, bit.defined(ub) &&
                     (op.with_scalar || Element(op.a, op.dtype, repeat, lane).defined(ub) ||
                      Element(op.b, op.dtype, repeat, lane).defined(ub)));
  });
}

void carry_undefined(const Reduce& op, const Chip& chip, Shadow& ub) {
  const Lanes lanes = lanes_of(op);
  const Index group = op.group_lanes();
  for (Index repeat = 0; repeat < lanes.repeats; ++repeat) {
    for (Index first = 0; first < lanes.width; first += group) {
      bool written = chip.vector.register_based;
      bool defined = true;
      for (Index lane = first; lane < first + group; ++lane) {
        if (!lanes.on(repeat, lane)) continue;
        written = true;
        defined = defined && Element(op.src, op.dtype, repeat, lane).defined(ub);
      }
      const Index at = op.dst.offset + repeat * op.dst_stride * op.repeat_bytes() +
                       first / group * op.result_bytes();
      if (written) Element(at, op.result_bytes()).set(ub, defined);
    }
  }
}

void carry_undefined(const Gather& op, const Chip& /*chip*/, Shadow& ub) {
  const Lanes lanes = lanes_of(op);
  const auto hole = ub.first_undefined(op.table.offset, op.table.offset + op.table_bytes);
  const bool table_has_values = !hole || hole->run < op.table_bytes;
  lanes.for_each_lane([&](Index repeat, Index lane) {
    const Element offset(
        op.offsets.offset + 4 * ((repeat * lanes.width + lane) / (op.blocks ? c0(op.dtype) : 1)),
        4);
    Element(op.dst, op.dtype, repeat, lane).set(ub, table_has_values && offset.defined(ub));
  });
}

}  // namespace cubesim
