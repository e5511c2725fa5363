#include "cubesim/sim/isa/shuffles.h"

#include <cstring>

#include "cubesim/sim/data/copy.h"
#include "cubesim/sim/isa/inspector.h"
#include "cubesim/sim/isa/vector.h"

namespace cubesim {
namespace {

template <class Op>
void check_operands(const Op& op, const Inspector& rules) {
  rules.operand("dst", op.dst, UB);
  rules.operand("src", op.src, UB);
}

// The bytes that ScatterTranspose uses of each block.
Span used_bytes(const ScatterTranspose& op, bool high_half) {
  constexpr Index kHalf = kBlockBytes / 2;
  return size_of(op.dtype) == 1 ? Span{high_half ? kHalf : 0, kHalf} : Span{0, kBlockBytes};
}

// Calls touch(address, run, count, stride) for a list's blocks; evenly spaced ones go together.
template <class Touch>
void declare_list(const ScatterTranspose& op, Address base, const ScatterTranspose::Blocks& blocks,
                  Index stride, Span bytes, Touch touch) {
  base = base + (op.step(0) * stride * kBlockBytes + bytes.begin);
  const Index together =
      bytes.size == kBlockBytes && size_of(op.dtype) == 4 && blocks[1] == blocks[0] + 1 ? 2 : 1;
  const Index count = std::ssize(blocks) / together;
  const Index spacing = blocks[together] - blocks[0];
  bool even = true;
  for (Index i = 0; i < std::ssize(blocks); ++i)
    even = even && blocks[i] == blocks[0] + i / together * spacing + i % together;
  const Address first = base + blocks[0] * kBlockBytes;
  if (even && (op.repeats == 1 || stride == count * spacing)) {
    touch(first, together * bytes.size, count * op.repeats, spacing * kBlockBytes);
  } else if (even && stride == together && bytes.size == kBlockBytes) {
    touch(first, op.repeats * together * kBlockBytes, count, spacing * kBlockBytes);
  } else {
    for (const Index block : blocks)
      touch(base + block * kBlockBytes, bytes.size, op.repeats, stride * kBlockBytes);
  }
}

}  // namespace

void inspect(const Broadcast& op, Inspector& rules) {
  check_operands(op, rules);
  const Index size = size_of(op.dtype);
  if (size != 2 && size != 4 && !rules.chip.vector.register_based) {
    illegal("{} cannot broadcast {}; it takes 2-byte and 4-byte types", rules.chip.name,
            name(op.dtype));
  }
  rules.field("repeats", op.repeats, kMaxRepeats);
  rules.field("dst_block_stride", op.dst_block_stride, 1, 65535);
  rules.field("dst_repeat_stride", op.dst_repeat_stride, 4095);
  rules.reads(op.src, op.repeats * kRepeatBlocks * size);
  const Index pitch = op.dst_repeat_stride * kBlockBytes;
  if (op.dst_block_stride == 1) {
    rules.writes(op.dst, kRepeatBytes, op.repeats, pitch);
  } else {
    for (Index i = 0; i < kRepeatBlocks; ++i)
      rules.writes(op.dst + i * op.dst_block_stride * kBlockBytes, kBlockBytes, op.repeats, pitch);
  }
  for (const Access& access : rules.footprint) {
    if (access.writes() && overlap(access.range, rules.footprint.front().range))
      illegal("it cannot work in place");
  }
}

void move(const Broadcast& op, const Ends& ends) {
  const Index size = size_of(op.dtype);
  for (Index i = 0; i < op.repeats * kRepeatBlocks; ++i) {
    std::uint64_t word = 0;
    std::memcpy(&word, ends.src + op.src.offset + i * size, size);
    for (Index bits = 8 * size; bits < 64; bits *= 2) word |= word << bits;
    const std::array block{word, word, word, word};
    const Index at =
        i / kRepeatBlocks * op.dst_repeat_stride + i % kRepeatBlocks * op.dst_block_stride;
    std::memcpy(ends.dst + op.dst.offset + at * kBlockBytes, block.data(), kBlockBytes);
  }
}

void inspect(const Transpose& op, Inspector& rules) {
  check_operands(op, rules);
  rules.reads(op.src, kFractalBytes);
  rules.writes(op.dst, kFractalBytes);
}

void move(const Transpose& op, const Ends& ends) {
  std::array<std::byte, kFractalBytes> turned;
  transpose(turned.data(), kBlockBytes, ends.src + op.src.offset, kBlockBytes,
            {kFractalRows, kFractalRows}, 2);
  std::memcpy(ends.dst + op.dst.offset, turned.data(), turned.size());
}

void inspect(const ScatterTranspose& op, Inspector& rules) {
  check_operands(op, rules);
  if (size_of(op.dtype) > 4) illegal("it cannot transpose {}", name(op.dtype));
  rules.field("repeats", op.repeats, kMaxRepeats);
  rules.field("dst_stride", op.dst_stride, 65535);
  rules.field("src_stride", op.src_stride, 65535);
  declare_list(op, op.src, op.src_blocks, op.src_stride, used_bytes(op, op.src_high_half),
               [&](auto... range) { rules.reads(range...); });
  declare_list(op, op.dst, op.dst_blocks, op.dst_stride, used_bytes(op, op.dst_high_half),
               [&](auto... range) { rules.writes(range...); });
}

void move(const ScatterTranspose& op, const Ends& ends) {
  const Index size = size_of(op.dtype);
  std::array<std::byte, kFractalBytes> rows;
  std::array<std::byte, kFractalBytes> turned;
  // Constant sizes make each copy one move.
  const auto copy_block = [&](std::byte* to, const std::byte* from) {
    size == 1 ? std::memcpy(to, from, kBlockBytes / 2) : std::memcpy(to, from, kBlockBytes);
  };
  const Span from = used_bytes(op, op.src_high_half);
  const Span to = used_bytes(op, op.dst_high_half);
  for (Index repeat = 0; repeat < op.repeats; ++repeat) {
    const Index src = op.src.offset + op.step(repeat) * op.src_stride * kBlockBytes + from.begin;
    const Index dst = op.dst.offset + op.step(repeat) * op.dst_stride * kBlockBytes + to.begin;
    for (Index i = 0; i < kFractalRows; ++i)
      copy_block(&rows[i * from.size], ends.src + (src + op.src_blocks[i] * kBlockBytes));
    transpose(turned.data(), kFractalRows * size, rows.data(), from.size,
              {kFractalRows, from.size / size}, size);
    for (Index i = 0; i < kFractalRows; ++i)
      copy_block(ends.dst + (dst + op.dst_blocks[i] * kBlockBytes), &turned[i * to.size]);
  }
}

}  // namespace cubesim
