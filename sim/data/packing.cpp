#include "cubesim/sim/data/packing.h"

#include "cubesim/sim/data/balanced_cuts.h"
#include "cubesim/sim/data/rearrange.h"
#include "cubesim/sim/support/error.h"
#include "cubesim/sim/support/text.h"

namespace cubesim {
namespace {

constexpr std::size_t kMaxSteps = 64;

TilingStep parse_step(std::string_view text) {
  const auto parts = split(text, ':');
  const bool reverse = parts.size() == 3 && lowercase(parts[2]) == "reverse";
  if (parts.size() != 2 && !reverse)
    refuse("the tiling step '{}' is not AXIS:SIZE or AXIS:SIZE:reverse", text);
  try {
    return {parse_integer(parts[0]), parse_integer(parts[1]), reverse};
  } catch (const RequestError& error) {
    refuse("the tiling step '{}': {}", text, error.what());
  }
}

// Calls move(offset in the matrix, offset in the stream, cells, cell width) for each band. A cell
// is one row of a strip, so packing a band transposes its cells.
template <class Move>
void for_each_band(const Packing& packing, Index pitch, Move move) {
  packing.for_each_panel([&](const Panel& panel) {
    for (Index band = 0; band < panel.bands.count; ++band) {
      move((panel.bands.begin + band * panel.bands.width) * pitch + panel.strips.begin,
           panel.offset + band * panel.band_pitch, Shape{panel.bands.width, panel.strips.count},
           panel.strips.width);
    }
  });
}

}  // namespace

Tiling parse_tiling(std::string_view text) {
  Tiling tiling;
  if (trim(text).empty() || lowercase(text) == "none") return tiling;
  for (const std::string_view step : split(text, ',')) tiling.push_back(parse_step(step));
  return tiling;
}

Packing::Packing(Shape shape, PackFormat format, Index vector_len, Tiling tiling)
    : shape_(shape), format_(format), vector_len_(vector_len), tiling_(std::move(tiling)) {
  if (shape.rows < 1 || shape.cols < 1)
    refuse("a matrix of {} x {} is empty, and cannot be packed", shape.rows, shape.cols);
  if (vector_len < 4 || vector_len > 16 || vector_len % 4 != 0)
    refuse("vector_len is {}, but must be 4, 8, 12 or 16", vector_len);
  if (tiling_.size() > kMaxSteps)
    refuse("the tiling has {} steps, but can have at most {}", tiling_.size(), kMaxSteps);
  for (const TilingStep& step : tiling_) {
    if (step.axis != 0 && step.axis != 1)
      refuse("a tiling step has the axis {}, but it must be 0 (rows) or 1 (columns)", step.axis);
    if (step.size < 1)
      refuse("a tiling step has the size {}, but it must be at least 1", step.size);
  }
}

// NOLINTNEXTLINE(misc-no-recursion): a level for each step
void Packing::cut(std::size_t depth, Span rows, Span cols,
                  const std::function<void(Span, Span)>& visit) const {
  if (depth == tiling_.size()) return visit(rows, cols);
  const TilingStep& step = tiling_[depth];
  Span& along = step.axis == 0 ? rows : cols;
  const BalancedCuts pieces(along, step.size, vector_len_);
  for (Index i = 0; i < pieces.size(); ++i) {
    along = pieces[step.reverse ? pieces.size() - 1 - i : i];
    cut(depth + 1, rows, cols, visit);
  }
}

void Packing::for_each_tile(const std::function<void(Span, Span)>& visit) const {
  cut(0, {0, shape_.rows}, {0, shape_.cols}, visit);
}

void Packing::for_each_panel(const std::function<void(const Panel&)>& visit) const {
  Index offset = 0;
  for_each_tile([&](Span rows, Span cols) {
    const auto visit_bands = [&](Strips bands) {
      const Index band_pitch = bands.width * cols.size;
      for_each_strips(cols, [&](Strips strips) {
        visit({bands, strips, offset + (strips.begin - cols.begin) * bands.width, band_pitch});
      });
      offset += bands.count * band_pitch;
    };
    if (format_ == PackFormat::kn4) return visit_bands({rows.begin, rows.size, 1});
    for_each_strips(rows, visit_bands);
  });
}

void Packing::pack(std::byte* stream, const std::byte* matrix, Index element_bytes) const {
  for_each_band(*this, shape_.cols,
                [&](Index in_matrix, Index in_stream, Shape cells, Index width) {
                  const Index cell = width * element_bytes;
                  transpose_cells(stream + in_stream * element_bytes, cells.rows * cell,
                                  matrix + in_matrix * element_bytes, shape_.cols * element_bytes,
                                  cells, cell);
                });
}

void Packing::unpack(std::byte* matrix, const std::byte* stream, Index element_bytes) const {
  for_each_band(*this, shape_.cols,
                [&](Index in_matrix, Index in_stream, Shape cells, Index width) {
                  const Index cell = width * element_bytes;
                  transpose_cells(matrix + in_matrix * element_bytes, shape_.cols * element_bytes,
                                  stream + in_stream * element_bytes, cells.rows * cell,
                                  cells.transposed(), cell);
                });
}

}  // namespace cubesim
