#include "cubesim/sim/isa/copies.h"

#include <cstring>

#include "cubesim/sim/data/copy.h"
#include "cubesim/sim/isa/inspector.h"

namespace cubesim {
namespace {

// The shape of most copies, in bytes.
struct Bursts {
  Index count;
  Index dst_bytes;
  Index dst_pitch;
  Index src_bytes;
  Index src_pitch;
};

Bursts bursts_of(const BlockCopy& op) {
  const Index bytes = op.blocks * kBlockBytes;
  return {op.bursts, bytes, bytes + op.dst_gap * kBlockBytes, bytes,
          bytes + op.src_gap * kBlockBytes};
}

Bursts bursts_of(const PaddedCopy& op) {
  const Index padded =
      round_up(op.bytes + (op.left_pad + op.right_pad) * size_of(op.dtype), kBlockBytes);
  if (op.dst.space == GM) {
    return {op.bursts, op.bytes, op.bytes + op.dst_gap, op.bytes,
            padded + op.src_gap * kBlockBytes};
  }
  return {op.bytes == 0 ? 0 : op.bursts, padded, padded + op.dst_gap * kBlockBytes, op.bytes,
          op.bytes + op.src_gap};
}

template <class Table>
Bursts table_bursts(const Table& op, Index unit, Index widening) {
  const Index bytes = op.length * unit;
  return {op.bursts, bytes, bytes + op.dst_gap * unit, bytes / widening,
          bytes / widening + op.src_gap * kBlockBytes};
}

Bursts bursts_of(const LoadBias& op, const Chip& chip) {
  return table_bursts(op, chip.mte.bias_unit_bytes, 4 / size_of(op.dtype));
}
Bursts bursts_of(const LoadQuant& op, const Chip& chip) {
  return table_bursts(op, chip.mte.quant_unit_bytes, 1);
}

template <class Op>
void touch(const Op& op, const Bursts& bursts, Inspector& rules) {
  rules.reads(op.src, bursts.src_bytes, bursts.count, bursts.src_pitch);
  rules.writes(op.dst, bursts.dst_bytes, bursts.count, bursts.dst_pitch);
}

template <class Op>
void copy(const Op& op, const Bursts& bursts, const Ends& ends, Index dst_skip = 0) {
  (ends.dst_is_cold ? stream_rows : copy_rows)(ends.dst + op.dst.offset + dst_skip,
                                               bursts.dst_pitch, ends.src + op.src.offset,
                                               bursts.src_pitch, bursts.count, bursts.src_bytes);
}

template <class Op>
void check_burst_fields(const Op& op, const char* length_name, Index length, Inspector& rules) {
  rules.field("bursts", op.bursts, BlockCopy::kMaxBursts);
  rules.field(length_name, length, BlockCopy::kMaxBlocks);
  rules.field("dst_gap", op.dst_gap, BlockCopy::kMaxBlocks);
  rules.field("src_gap", op.src_gap, BlockCopy::kMaxBlocks);
}

void repeat_element(std::byte* dst, Index bytes, const void* element, Index size) {
  for (Index i = 0; i < bytes; i += size) std::memcpy(dst + i, element, size);
}

Index unit_bytes(const Fill& op) { return op.dst.space == L1 ? kBlockBytes : kFractalBytes; }

}  // namespace

void inspect(const BlockCopy& op, Inspector& rules) {
  rules.path(op.src.space, op.dst.space);
  for (const Space end : {op.src.space, op.dst.space}) {
    if (end == GM || end == L1 || end == UB) continue;
    illegal("it cannot go from {} to {}; that path has its own instruction", name(op.src.space),
            name(op.dst.space));
  }
  rules.operand("src", op.src, op.src.space);
  if (op.src.space == UB && op.dst.space == L1) {
    rules.peer_operand("dst", op.dst);
  } else {
    rules.operand("dst", op.dst, op.dst.space);
  }
  check_burst_fields(op, "blocks", op.blocks, rules);
  touch(op, bursts_of(op), rules);
  const Footprint& bytes = rules.footprint;
  if (op.src.space == op.dst.space && bytes.size() == 2 && overlap(bytes[0].range, bytes[1].range))
    illegal("dst overlaps src");
}

void move(const BlockCopy& op, const Ends& ends) { copy(op, bursts_of(op), ends); }

void inspect(const PaddedCopy& op, Inspector& rules) {
  const bool loads = op.src.space == GM;
  rules.operand("dst", op.dst, loads ? UB : GM);
  rules.operand("src", op.src, loads ? GM : UB);
  rules.path(op.src.space, op.dst.space);
  rules.field("bursts", op.bursts, BlockCopy::kMaxBursts);
  rules.field("bytes", op.bytes, (1 << 21) - 1);
  constexpr Index kMaxGap = PaddedCopy::kMaxGap;
  const Index min_gm_gap = rules.chip.mte.negative_gm_gap ? -kMaxGap : 0;
  rules.field("src_gap", op.src_gap, loads ? min_gm_gap : 0, kMaxGap);
  rules.field("dst_gap", op.dst_gap, loads ? 0 : min_gm_gap, kMaxGap);
  rules.field("left_pad", op.left_pad, loads ? c0(op.dtype) : 0);
  rules.field("right_pad", op.right_pad, loads ? c0(op.dtype) : 0);
  if (op.bytes % size_of(op.dtype) != 0) {
    illegal("bytes is {}, which is not whole {} elements", op.bytes, name(op.dtype));
  }
  touch(op, bursts_of(op), rules);
}

void move(const PaddedCopy& op, const Ends& ends) {
  const Bursts bursts = bursts_of(op);
  const Index size = size_of(op.dtype);
  const Index left = op.left_pad * size;
  copy(op, bursts, ends, left);
  if (bursts.dst_bytes == op.bytes) return;
  const std::uint64_t pad = op.pad_value.value_or(0);
  for (Index i = 0; i < bursts.count; ++i) {
    std::byte* burst = ends.dst + op.dst.offset + i * bursts.dst_pitch;
    const void* filler = op.pad_value ? static_cast<const void*>(&pad) : burst + left;
    repeat_element(burst, left, filler, size);
    repeat_element(burst + left + op.bytes, bursts.dst_bytes - left - op.bytes, filler, size);
  }
}

void inspect(const NdToNz& op, Inspector& rules) {
  rules.operand("dst", op.dst, L1);
  rules.operand("src", op.src, GM);
  rules.path(GM, L1);
  rules.field("matrices", op.matrices, 4095);
  rules.field("rows", op.rows, NdToNz::kMaxRows);
  rules.field("cols", op.cols, NdToNz::kMaxElements);
  if (op.rows == 0 || op.cols == 0) return;
  rules.field("src_pitch", op.src_pitch, 1, NdToNz::kMaxElements);
  rules.field("src_matrix_pitch", op.src_matrix_pitch, NdToNz::kMaxElements);
  rules.field("dst_c0_stride", op.dst_c0_stride, 1, 16384);
  rules.field("dst_row_stride", op.dst_row_stride, 1, 16384);
  rules.field("dst_matrix_pitch", op.dst_matrix_pitch, 16384);
  if (op.matrices > 1 && op.dst_matrix_pitch % c0(op.dtype) != 0) {
    illegal("dst_matrix_pitch is {} elements, but must be whole blocks", op.dst_matrix_pitch);
  }
  const Index size = size_of(op.dtype);
  const Index groups = blocks_for(op.cols, op.dtype);
  const Index group_pitch = op.dst_c0_stride * kBlockBytes;
  const Index row_pitch = op.dst_row_stride * kBlockBytes;
  for (Index i = 0; i < op.matrices; ++i) {
    rules.reads(op.src + i * op.src_matrix_pitch * size, op.cols * size, op.rows,
                op.src_pitch * size);
    const Address dst = op.dst + i * op.dst_matrix_pitch * size;
    if (op.dst_row_stride == 1) {
      rules.writes(dst, op.rows * kBlockBytes, groups, group_pitch);
    } else if (op.dst_c0_stride == 1) {
      rules.writes(dst, groups * kBlockBytes, op.rows, row_pitch);
    } else {
      for (Index j = 0; j < groups; ++j)
        rules.writes(dst + j * group_pitch, kBlockBytes, op.rows, row_pitch);
    }
  }
}

void move(const NdToNz& op, const Ends& ends) {
  const Index size = size_of(op.dtype);
  const Index src_pitch = op.src_pitch * size;
  const Index row_pitch = op.dst_row_stride * kBlockBytes;
  // Few rows at a time: with a power-of-two pitch, more would evict each other from the cache.
  constexpr Index kBand = 4;
  constexpr Index kAhead = 8;
  for (Index i = 0; i < op.matrices; ++i) {
    for (const Span rows : Cuts(op.rows, kBand)) {
      const std::byte* src =
          ends.src + op.src.offset + i * op.src_matrix_pitch * size + rows.begin * src_pitch;
      std::byte* dst =
          ends.dst + op.dst.offset + i * op.dst_matrix_pitch * size + rows.begin * row_pitch;
      for (const Span bytes : Cuts(op.cols * size, kBlockBytes)) {
        for (Index row = 0; row < rows.size; ++row) {
          const std::byte* from = src + row * src_pitch + bytes.begin;
          __builtin_prefetch(from + kAhead * src_pitch, 0, 2);
          if (bytes.size == kBlockBytes) {
            std::memcpy(dst + row * row_pitch, from, kBlockBytes);
          } else {
            std::memset(dst + row * row_pitch, 0, kBlockBytes);
            std::memcpy(dst + row * row_pitch, from, bytes.size);
          }
        }
        dst += op.dst_c0_stride * kBlockBytes;
      }
    }
  }
}

void inspect(const Fill& op, Inspector& rules) {
  const bool to_l0 = op.dst.space == L0A || op.dst.space == L0B;
  if (to_l0 && !rules.chip.mte.fills_l0) {
    illegal("{} cannot fill {}; fill L1 and load from there", rules.chip.name, name(op.dst.space));
  }
  rules.operand("dst", op.dst, to_l0 ? op.dst.space : L1);
  rules.field("units", op.units, Fill::kMaxUnits);
  rules.field("repeats", op.repeats, Fill::kMaxUnits);
  rules.field("gap", op.gap, Fill::kMaxUnits);
  rules.writes(op.dst, op.units * unit_bytes(op), op.repeats, (op.units + op.gap) * unit_bytes(op));
}

void move(const Fill& op, const Ends& ends) {
  for (Index i = 0; i < op.repeats; ++i) {
    repeat_element(ends.dst + op.dst.offset + i * (op.units + op.gap) * unit_bytes(op),
                   op.units * unit_bytes(op), &op.pattern, sizeof op.pattern);
  }
}

void inspect(const LoadBias& op, Inspector& rules) {
  rules.operand("dst", op.dst, BT);
  rules.operand("src", op.src, L1);
  rules.path(L1, BT);
  check_burst_fields(op, "length", op.length, rules);
  if (size_of(op.dtype) != 4 && op.dtype != DType::fp16 &&
      !(op.dtype == DType::bf16 && rules.chip.mte.bf16_bias)) {
    illegal("{} cannot load a bias of {}; use fp32, fp16 or int32", rules.chip.name,
            name(op.dtype));
  }
  const Bursts bursts = bursts_of(op, rules.chip);
  if (bursts.dst_bytes % kAlignment[BT] != 0) illegal("length is {}, but must be even", op.length);
  touch(op, bursts, rules);
}

void move(const LoadBias& op, const Ends& ends) {
  const Bursts bursts = bursts_of(op, ends.chip);
  if (size_of(op.dtype) == 4) return copy(op, bursts, ends);
  for (Index i = 0; i < bursts.count; ++i) {
    widen(reinterpret_cast<float*>(ends.dst + op.dst.offset + i * bursts.dst_pitch),
          ends.src + op.src.offset + i * bursts.src_pitch, op.dtype, bursts.dst_bytes / 4);
  }
}

void inspect(const LoadQuant& op, Inspector& rules) {
  rules.operand("dst", op.dst, FB);
  rules.operand("src", op.src, L1);
  rules.path(L1, FB);
  check_burst_fields(op, "length", op.length, rules);
  touch(op, bursts_of(op, rules.chip), rules);
}

void move(const LoadQuant& op, const Ends& ends) { copy(op, bursts_of(op, ends.chip), ends); }

}  // namespace cubesim
