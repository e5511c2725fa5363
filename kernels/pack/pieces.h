#pragma once

// The pieces in which the pack kernel moves a matrix through UB, and their gather tables.

#include <compare>

#include "cubesim/sim/data/dtype.h"
#include "cubesim/sim/data/packing.h"

namespace cubesim::pack {

/// The gather moves 32-bit words, whatever the dtype.
inline constexpr Index kWordBytes = 4;
/// A piece holds at least the largest rectangle of k4m4.
inline constexpr Index kMinPieceBytes = 2048;

/// Evenly spaced runs of bytes in GM. In UB each run starts a block.
struct Runs {
  Index ub_pitch() const { return round_up(bytes, kBlockBytes); }
  Index ub_bytes() const { return count * ub_pitch(); }

  Index offset;
  Index pitch;
  Index count;
  Index bytes;
};

/// How a piece is divided. A cell is one row of one strip.
struct Grid {
  /// Whether the gather can move it. If not, it has one strip.
  bool has_whole_words() const { return cell_bytes % kWordBytes == 0; }
  auto operator<=>(const Grid&) const = default;  // NOLINT(modernize-use-nullptr)

  Index cell_bytes;
  Index bands;
  Index height;  // of a band
  Index strips;
  bool cuts_strips;  // Its runs in the stream are then its strips, and otherwise its bands.
};

/// A part of a panel that fits one buffer.
struct Piece {
  Runs in_matrix(Index row_bytes) const;
  Runs in_stream() const;

  Grid grid;
  Index matrix_offset;  // in bytes, like the rest
  Index stream_offset;
  Index stream_pitch;
};

/// Every piece of a matrix with `cols` columns, with those of one grid together.
std::vector<Piece> cut_pieces(const Packing& packing, Index cols, Index element_bytes,
                              Index piece_bytes, Index request_bytes);

/// Sets, for each word of a piece's result in UB, the byte offset of its source there.
void write_offsets(std::int32_t* table, const Grid& grid, bool unpack);

}  // namespace cubesim::pack
