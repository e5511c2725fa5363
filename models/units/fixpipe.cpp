#include "cubesim/models/units/fixpipe.h"

#include <cmath>
#include <cstring>

#include "cubesim/models/units/fixpipe_math.h"
#include "cubesim/models/units/gm_cost.h"
#include "cubesim/models/units/mte.h"
#include "cubesim/sim/data/quant_word.h"

namespace cubesim::model {
namespace {

Conversion conversion_for(const Fixpipe& op, Index group, const Modes& modes,
                          const Datapath& path) {
  Conversion conversion{.from = op.from,
                        .to = op.to,
                        .overflow = modes.overflow,
                        .relu = op.relu,
                        .scaled = op.quant != Quant::none,
                        .clip = op.clip.value_or(INFINITY)};
  for (Index j = 0; conversion.scaled && j < std::min(kFractalRows, op.cols - group * kFractalRows);
       ++j) {
    std::uint64_t bits = op.quant_word;
    if (op.quant == Quant::vector) {
      std::memcpy(&bits, path.at(op.quant_words) + (group * kFractalRows + j) * sizeof bits,
                  sizeof bits);
    }
    const QuantWord word = QuantWord::unpack(bits);
    conversion.scale[j] = word.scale;
    conversion.offset[j] = word.offset;
    conversion.lowest[j] = word.is_signed ? -128 : 0;
    conversion.pre_shift[j] = path.chip.fixpipe.pre_shift ? word.pre_shift : 0;
  }
  return conversion;
}

}  // namespace

Cost cost(const Fixpipe& op, const Footprint& footprint, const Chip& chip, const Modes& /*modes*/) {
  constexpr Index kSteppedSlowdown = 4;
  const Index elements = op.matrices * op.rows * op.groups() * kFractalRows *
                         (op.src_row_step > 1 ? kSteppedSlowdown : 1);
  const Index lines = op.form == Fixpipe::Form::nd   ? op.rows
                      : op.form == Fixpipe::Form::dn ? op.cols
                                                     : 0;
  Cost total = op.dst.space == GM ? gm_cost(footprint, chip, chip.paths[L0C][GM],
                                            {op.matrices * lines, chip.fixpipe.row_cycles})
                                  : copy_cost(footprint, chip, L0C, op.dst.space);
  const double converting = static_cast<double>(elements) / chip.fixpipe.elements_per_cycle;
  total.occupancy = std::max(total.occupancy, converting);
  total.gm.cycles = std::max(total.gm.cycles, converting);
  total.wasted = std::min(total.wasted, total.occupancy - converting);
  return total;
}

void execute(const Fixpipe& op, const Modes& modes, const Datapath& path, std::byte* dst) {
  thread_local Scratch scratch;
  const Index group_bytes = op.rows * kFractalRows * size_of(op.to);
  std::byte* converted = scratch.get(op.groups() * group_bytes);
  for (Index matrix = 0; matrix < op.matrices; ++matrix) {
    for (Index group = 0; group < op.groups(); ++group) {
      convert_sums(converted + group * group_bytes,
                   path.buffers[L0C] + op.src_offset(path.chip, matrix, 0, group), op.rows,
                   op.src_row_step, conversion_for(op, group, modes, path));
    }
    arrange(op, path.chip, matrix, dst, converted);
  }
}

}  // namespace cubesim::model
