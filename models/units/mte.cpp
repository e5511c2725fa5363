#include "cubesim/models/units/mte.h"

#include <bit>

#include "cubesim/models/units/gm_cost.h"

namespace cubesim::model {
namespace {

double written_bytes(const Footprint& footprint) {
  Index bytes = 0;
  for (const Access& access : footprint) bytes += access.writes() ? access.range.bytes() : 0;
  return static_cast<double>(bytes);
}

Cost on_core_cost(double cycles, const Chip::Path& path, const Chip& chip) {
  return {std::max(cycles + static_cast<double>(path.overhead),
                   static_cast<double>(chip.mte.min_load_cycles)),
          path.latency};
}

}  // namespace

Cost copy_cost(const Footprint& footprint, const Chip& chip, Space from, Space to) {
  const Chip::Path& path = chip.paths[from][to];
  if (from == GM || to == GM) return gm_cost(footprint, chip, path);
  return on_core_cost(written_bytes(footprint) / path.bytes_per_cycle, path, chip);
}

Cost cost(const NdToNz& op, const Footprint& footprint, const Chip& chip, const Modes& /*modes*/) {
  Cost total = gm_cost(footprint, chip, chip.paths[GM][L1],
                       {op.matrices * op.rows, chip.mte.nd_to_nz_row_cycles});
  total.latency += chip.mte.nd_to_nz_latency;
  return total;
}

Cost cost(const Fill& /*op*/, const Footprint& footprint, const Chip& chip,
          const Modes& /*modes*/) {
  return on_core_cost(written_bytes(footprint) / chip.mte.fill_bytes_per_cycle, chip.paths[L1][L0A],
                      chip);
}

Cost cost(const LoadTransposed& op, const Footprint& footprint, const Chip& chip,
          const Modes& /*modes*/) {
  const Chip::Path& path = chip.paths[L1][op.dst.space];
  const double rate = std::min(path.bytes_per_cycle, chip.mte.square_transpose_bytes_per_cycle);
  return on_core_cost(written_bytes(footprint) / rate, path, chip);
}

// The vendor's rule for each fractal: a stride that is a small power of two multiplies the reads of
// L1, any other takes a cycle a row, and a fractal that spans image rows pays for each.
Cost cost(const Img2col& op, const Footprint& footprint, const Chip& chip, const Modes& /*modes*/) {
  constexpr double kRowByRow = kFractalRows;
  const Chip::Path& path = chip.paths[L1][op.dst.space];
  const double read = kFractalBytes / chip.paths[L1][L0A].bytes_per_cycle;
  const int stride = op.across.stride;
  double per_fractal =
      stride <= 8 && std::has_single_bit(static_cast<unsigned>(stride)) ? read * stride : kRowByRow;
  if (op.height > 1) {
    const Index width = std::max<Index>(op.across.outputs(op.width), 1);
    Index spanned = 0;
    const Cuts fractals({op.m_start, op.m_extent}, kFractalRows);
    for (const Span rows : fractals) {
      const Index count = (rows.end() - 1) / width - rows.begin / width + 1;
      spanned += count > 1 ? count : 0;
    }
    per_fractal += static_cast<double>(spanned) / static_cast<double>(fractals.size());
  }
  per_fractal = std::max(std::min(per_fractal, kRowByRow), read) +
                kFractalBytes / path.bytes_per_cycle - read;
  return on_core_cost(written_bytes(footprint) / kFractalBytes * per_fractal, path, chip);
}

}  // namespace cubesim::model
