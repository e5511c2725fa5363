#include "cubesim/kernels/pack/pieces.h"

#include "cubesim/sim/api/core.h"

namespace cubesim::pack {
namespace {

constexpr std::size_t kMaxPieces = 1 << 22;

Index round_down(Index value, Index unit) { return value / unit * unit; }

// The largest piece of a panel: whole bands if they are low enough, or else rows of one request.
Grid largest_grid(const Panel& panel, Index cell, Index room, Index request_bytes) {
  const auto strips_in = [&](Index row_bytes) {
    return std::min(round_down(row_bytes, kBlockBytes) / cell, panel.strips.count);
  };
  const auto rows_of = [&](Index strips) {
    return std::min(room / round_up(strips * cell, kBlockBytes), BlockCopy::kMaxBursts);
  };
  constexpr Index kMaxBandRows = 16;
  const Index few_strips = strips_in(std::min(request_bytes, room / kMaxBandRows));
  // Each strip's cells then fill whole blocks, and take no more room in the stream's order.
  const Index most_rows = round_down(rows_of(few_strips), kBlockBytes / kWordBytes);
  const Index height = panel.bands.width;
  if (height > most_rows) return {cell, 1, most_rows, few_strips, true};
  const Index strips = strips_in(room / height);
  return {cell, rows_of(strips) / height, height, strips, false};
}

}  // namespace

Runs Piece::in_matrix(Index row_bytes) const {
  return {matrix_offset, row_bytes, grid.bands * grid.height, grid.strips * grid.cell_bytes};
}

Runs Piece::in_stream() const {
  const Index strip_bytes = grid.height * grid.cell_bytes;
  if (grid.cuts_strips) return {stream_offset, stream_pitch, grid.strips, strip_bytes};
  return {stream_offset, stream_pitch, grid.bands, grid.strips * strip_bytes};
}

std::vector<Piece> cut_pieces(const Packing& packing, Index cols, Index element_bytes,
                              Index piece_bytes, Index request_bytes) {
  std::vector<Piece> pieces;
  packing.for_each_panel([&](const Panel& panel) {
    const Index cell = panel.strips.width * element_bytes;
    const Index strip_pitch = panel.bands.width * cell;
    const Index band_pitch = panel.band_pitch * element_bytes;
    const Grid most = largest_grid(panel, cell, piece_bytes, request_bytes);
    for (const Span bands : Cuts(panel.bands.count, most.bands)) {
      for (const Span rows : Cuts(panel.bands.width, most.height)) {
        for (const Span strips : Cuts(panel.strips.count, most.strips)) {
          if (pieces.size() == kMaxPieces) {
            refuse("the matrix falls into more than {} pieces; use a larger tiling or tile",
                   kMaxPieces);
          }
          const Index row = panel.bands.begin + bands.begin * panel.bands.width + rows.begin;
          pieces.push_back({{cell, bands.size, rows.size, strips.size, most.cuts_strips},
                            (row * cols + panel.strips.begin) * element_bytes + strips.begin * cell,
                            panel.offset * element_bytes + bands.begin * band_pitch +
                                strips.begin * strip_pitch + rows.begin * cell,
                            most.cuts_strips ? strip_pitch : band_pitch});
        }
      }
    }
  });
  std::ranges::stable_sort(pieces, {}, &Piece::grid);
  return pieces;
}

void write_offsets(std::int32_t* table, const Grid& grid, bool unpack) {
  const Piece piece{grid, 0, 0, 0};
  const Index row_pitch = piece.in_matrix(0).ub_pitch();
  const Index run_pitch = piece.in_stream().ub_pitch();
  const Index strip_pitch = grid.cuts_strips ? run_pitch : grid.height * grid.cell_bytes;
  for (Index row = 0; row < grid.bands * grid.height; ++row) {
    for (Index byte = 0; byte < grid.strips * grid.cell_bytes; byte += kWordBytes) {
      const Index in_matrix = row * row_pitch + byte;
      const Index in_stream = row / grid.height * run_pitch + byte / grid.cell_bytes * strip_pitch +
                              row % grid.height * grid.cell_bytes + byte % grid.cell_bytes;
      table[(unpack ? in_matrix : in_stream) / kWordBytes] =
          static_cast<std::int32_t>(unpack ? in_stream : in_matrix);
    }
  }
}

}  // namespace cubesim::pack
