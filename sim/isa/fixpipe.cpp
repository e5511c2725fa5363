#include "cubesim/sim/isa/fixpipe.h"

#include <cmath>
#include "cubesim/sim/data/copy.h"
#include "cubesim/sim/data/quant_word.h"
#include "cubesim/sim/isa/inspector.h"

namespace cubesim {
namespace {

using Form = Fixpipe::Form;

bool is_nz(const Fixpipe& op) { return op.form == Form::nz || op.form == Form::nz_split; }

// The columns in one group of NZ output.
Index nz_width(const Fixpipe& op) {
  return op.form == Form::nz_split ? 8 : size_of(op.to) == 1 ? 32 : 16;
}

Index pitch_bytes(const Fixpipe& op, const Chip& chip) {
  return op.dst_stride *
         (is_nz(op) && !chip.fixpipe.nz_pitch_in_elements ? kBlockBytes : size_of(op.to));
}

void check_fields(const Fixpipe& op, const Inspector& rules) {
  const auto& limits = rules.chip.fixpipe;
  rules.field("cols", op.cols, Fixpipe::kMaxCols);
  rules.field("rows", op.rows, op.form == Form::nd ? limits.max_nd_rows : 65535);
  rules.field("src_stride", op.src_stride, 65535);
  rules.field("dst_stride", op.dst_stride, 1, 0xFFFF'FFFF);
  rules.field("matrices", op.matrices, is_nz(op) ? 1 : 65535);
  rules.field("src_matrix_pitch", op.src_matrix_pitch, limits.max_src_matrix_pitch);
  rules.field("dst_matrix_pitch", op.dst_matrix_pitch, limits.max_dst_matrix_pitch);
  const bool may_step = op.form == Form::dn && op.unit_flag == UnitFlag::off;
  rules.field("src_row_step", op.src_row_step, 1, may_step ? 65535 : 1);
}

void check_form(const Fixpipe& op, const Chip& chip) {
  if (op.form == Form::dn && !chip.fixpipe.nz2dn)
    illegal("{} cannot write DN (column-major)", chip.name);
  if (op.form == Form::nz_split &&
      (op.to != DType::fp32 || op.dst.space != GM || op.unit_flag != UnitFlag::off)) {
    illegal("channel split needs fp32 output, to GM, without the unit flag");
  }
  if (op.dst.space == L1 && !chip.fixpipe.any_form_to_l1 &&
      (op.form != Form::nz || size_of(op.to) == 4)) {
    illegal("to L1, {} writes only NZ, and only with a conversion that narrows", chip.name);
  }
  if (!is_nz(op)) return;
  const Index multiple = std::min(nz_width(op), kFractalRows);
  if (op.cols % multiple != 0)
    illegal("cols is {}, but NZ output needs a multiple of {}", op.cols, multiple);
  if (pitch_bytes(op, chip) % kBlockBytes != 0) {
    illegal("dst_stride is {} elements, but NZ output needs whole blocks", op.dst_stride);
  }
}

void check_split(const Fixpipe& op) {
  if (op.dst.space != UB) illegal("a split is for UB only");
  if (op.form == Form::dn || op.to != op.from || op.relu || op.quant != Quant::none) {
    illegal("a split writes NZ or ND, with no scale, cast or ReLU");
  }
  if (op.split == Fixpipe::Split::m && op.rows % 2 != 0)
    illegal("rows is {}, but a split by m needs an even number", op.rows);
  if (op.split == Fixpipe::Split::n && op.cols % 32 != 0)
    illegal("cols is {}, but a split by n needs a multiple of 32", op.cols);
}

void check_quant(const Fixpipe& op, Inspector& rules) {
  if (const auto problem =
          conversion_problem(rules.chip, op.from, op.to, op.quant != Quant::none)) {
    illegal("{}", *problem);
  }
  const QuantWord word = QuantWord::unpack(op.quant_word);
  if (op.quant == Quant::scalar && !word.has_legal_scale()) {
    illegal("its scale is {}, but cannot be infinite, NaN or subnormal", word.scale);
  }
  if (op.quant == Quant::vector) {
    rules.operand("quant_words", op.quant_words, FB);
    rules.reads(op.quant_words, op.cols * Index{sizeof op.quant_word});
  }
}

void declare_reads(const Fixpipe& op, Index matrix, Inspector& rules) {
  const Index whole = op.cols / kFractalRows;
  const auto at = [&](Index group) {
    return Address{L0C, op.src_offset(rules.chip, matrix, 0, group), op.src.region};
  };
  if (op.src_row_step == 1) {
    rules.reads(at(0), op.rows * kSumRowBytes, whole, op.src_stride * kSumRowBytes);
  }
  for (Index group = op.src_row_step == 1 ? whole : 0; group < op.groups(); ++group) {
    rules.reads(at(group), std::min(op.cols - group * kFractalRows, kFractalRows) * 4, op.rows,
                op.src_row_step * kSumRowBytes);
  }
}

void declare_writes(const Fixpipe& op, Index matrix, Inspector& rules) {
  const Index size = size_of(op.to);
  const Index pitch = pitch_bytes(op, rules.chip);
  const Address dst = op.dst + matrix * op.dst_matrix_pitch * size;
  if (op.form == Form::nd) return rules.writes(dst, op.cols * size, op.rows, pitch);
  if (op.form == Form::dn) return rules.writes(dst, op.rows * size, op.cols, pitch);
  const Index width = nz_width(op);
  rules.writes(dst, op.rows * width * size, op.cols / width, pitch);
  rules.writes(dst + op.cols / width * pitch, op.rows * (op.cols % width) * size);
}

}  // namespace

Index Fixpipe::src_offset(const Chip& chip, Index matrix, Index row, Index group) const {
  return src.offset + matrix * src_matrix_pitch * chip.fixpipe.src_matrix_unit_bytes +
         (group * src_stride + row * src_row_step) * kSumRowBytes;
}

Fixpipe Fixpipe::half(int vector_core) const {
  Fixpipe part = *this;
  part.split = Split::none;
  part.sub_block = static_cast<std::int8_t>(vector_core);
  (split == Split::m ? part.rows : part.cols) /= kVectorCoresPerCube;
  part.src.offset +=
      vector_core * (split == Split::m ? part.rows : part.groups() * src_stride) * kSumRowBytes;
  return part;
}

std::optional<std::string> conversion_problem(const Chip& chip, DType from, DType to, bool scaled) {
  const bool from_float = from == DType::fp32;
  const auto exists = [&](bool with_scale) {
    if (!from_float && from != DType::int32) return false;
    if (!with_scale) return to == from || (from_float && is_float(to));
    if (size_of(to) == 1 || (!from_float && to == DType::fp16)) return true;
    return chip.fixpipe.scaled_floats && (to == DType::bf16 || (from_float && is_float(to)));
  };
  if (exists(scaled)) return std::nullopt;
  return fmt::format("the fixpipe of {} cannot convert {} to {}{}", chip.name, name(from), name(to),
                     !exists(!scaled) ? ""
                     : scaled         ? " with a scale; set quant to none"
                                      : " without a scale; set quant to scalar or vector");
}

void inspect(const Fixpipe& op, Inspector& rules) {
  if (op.clip && std::isnan(*op.clip)) illegal("clip is NaN, but must be a number");
  rules.operand("src", op.src, L0C, kSumRowBytes);
  rules.path(L0C, op.dst.space);
  if (op.dst.space == UB) {
    rules.peer_operand("dst", op.dst);
  } else {
    rules.operand("dst", op.dst, op.dst.space, is_nz(op) ? kBlockBytes : 0);
  }
  rules.field("sub_block", op.sub_block, kVectorCoresPerCube - 1);
  if (op.split != Fixpipe::Split::none) check_split(op);
  check_fields(op, rules);
  check_form(op, rules.chip);
  if (op.rows * op.cols * op.matrices == 0) return;
  check_quant(op, rules);
  for (Index matrix = 0; matrix < op.matrices; ++matrix) {
    declare_reads(op, matrix, rules);
    declare_writes(op.split == Fixpipe::Split::none ? op : op.half(0), matrix, rules);
  }
}

void arrange(const Fixpipe& op, const Chip& chip, Index matrix, std::byte* memory,
             const std::byte* converted) {
  const Index size = size_of(op.to);
  const Index pitch = pitch_bytes(op, chip);
  const Index row_bytes = kFractalRows * size;
  std::byte* dst = memory + op.dst.offset + matrix * op.dst_matrix_pitch * size;
  const Index width = nz_width(op);
  // Row-major output goes a few rows at a time, so that each cache line is finished while it is
  // held.
  for (const Span rows : Cuts(op.rows, op.form == Form::nd ? 8 : op.rows)) {
    for (const Span cols : Cuts(op.cols, std::min(width, kFractalRows))) {
      const std::byte* src = converted +
                             (cols.begin / kFractalRows * op.rows + rows.begin) * row_bytes +
                             cols.begin % kFractalRows * size;
      if (op.form == Form::nd) {
        copy_rows(dst + rows.begin * pitch + cols.begin * size, pitch, src, row_bytes, rows.size,
                  cols.size * size);
      } else if (op.form == Form::dn) {
        transpose(dst + cols.begin * pitch, pitch, src, row_bytes, {rows.size, cols.size}, size);
      } else {
        const Index group_width = std::min(width, op.cols - cols.begin / width * width);
        copy_rows(dst + cols.begin / width * pitch + cols.begin % width * size, group_width * size,
                  src, row_bytes, rows.size, cols.size * size);
      }
    }
  }
}

}  // namespace cubesim
