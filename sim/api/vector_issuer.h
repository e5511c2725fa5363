#pragma once

#include "cubesim/sim/api/tile_rules.h"

namespace cubesim::vec {

inline Range bytes_of(const TileState& tile) {
  return Range::strided(tile.address.offset,
                        std::max<Index>(blocks_for(tile.shape.cols, tile.dtype), 1) * kBlockBytes,
                        std::max<Index>(tile.shape.rows, 1), tile.pitch * kBlockBytes);
}

/// What the instructions of one tile operation share: the barrier before them, and the mask
/// register, which finish() leaves as the kernel had it.
class Issuer {
 public:
  Issuer(Core& core, Where where) : core(core), where(where), kernels_mask_(core.mask()) {}

  /// Announces accesses, after a barrier if they depend on earlier ones.
  void will_touch(std::initializer_list<Range> reads, const Range& written) const {
    if (core.chip().vector.in_order) return;
    if (core.hazards().conflict(reads, written)) core.barrier(Pipe::V, where);
    core.hazards().add(reads, written);
  }

  void use_mask(const Mask& mask) const {
    if (mask != core.mask()) core.set_mask(mask, where);
  }
  void use_lanes(Index count, DType widest) const {
    use_mask(count == lanes_of(widest) ? Mask{} : Mask::lanes(0, count));
  }
  void finish() const { use_mask(kernels_mask_); }

  Core& core;
  const Where where;

 private:
  Mask kernels_mask_;
};

}  // namespace cubesim::vec
