#include "cubesim/sim/data/dist_tile.h"

#include "cubesim/sim/support/error.h"

namespace cubesim {
namespace {

std::string text_of(const DistTile::Triple& triple) {
  return fmt::format("{{{}, {}, {}}}", triple.size, triple.count, triple.tail);
}

void check_triple(std::string_view name, const DistTile::Triple& triple, Index extent) {
  if (!triple.valid()) {
    refuse("the dist tile's {} is {}, but its size must be above 0, and it must cover at least 1",
           name, text_of(triple));
  }
  if (triple.extent() != extent) {
    refuse("the dist tile's {} is {}, which covers {} and not {}", name, text_of(triple),
           triple.extent(), extent);
  }
}

}  // namespace

bool DistTile::valid() const {
  return row.valid() && col.valid() && rank.valid() &&
         (rank_id == kNoRank || (rank_id >= 0 && rank_id < rank.extent()));
}

void DistTile::check(Shape matrix, Index ranks) const {
  check_triple("row", row, matrix.rows);
  check_triple("col", col, matrix.cols);
  check_triple("rank", rank, ranks);
  if (!valid()) refuse("the dist tile's rankId is {}, but there are {} ranks", rank_id, ranks);
}

std::string to_string(const DistTile& tile) {
  return fmt::format("DistTile: {{row: {}, col: {}, rank: {}, rankId: {}}}; ", text_of(tile.row),
                     text_of(tile.col), text_of(tile.rank), tile.rank_id);
}

}  // namespace cubesim
