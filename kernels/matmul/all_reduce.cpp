// What matmul_all_reduce does on a vector core: it sums its half of each tile over the ranks, while
// the cube core works on the next.

#include "cubesim/kernels/matmul/schedule.h"
#include "cubesim/sim/data/dist_tile.h"

namespace cubesim::matmul {

void plan_all_reduce(Job& job, Plan& plan, Index cores) {
  constexpr Index kStripBytes = 8192;
  constexpr Index kAnyNumberOfTiles = INT32_MAX;
  const DType sums = accumulator_for(job.a.dtype());
  const Shape tile{job.tile.m[0], job.tile.n[0]};
  const Shape half{half_of(tile.rows, 0).size, tile.cols};
  const Shape strip = RankReducer::Room::strip_of(job.c.dtype(), half, kStripBytes);
  const RankReducer::Room& room = job.reduction.emplace(
      plan, job.c.dtype(), strip, kAnyNumberOfTiles, kVectorCoresPerCube * cores, kStripBytes);
  const Index stage_bytes = Capacity(half).bytes(UB, sums);
  const Index free_bytes =
      plan.chip().buffers[UB] - RankReducer::Room::ub_bytes(room.dtype, room.strip);
  if (stage_bytes > free_bytes) {
    refuse(
        "half of the tile {} x {} does not fit: UB needs {} B and has {} B beside the sums over "
        "the ranks",
        tile.rows, tile.cols, stage_bytes, free_bytes);
  }
  job.to_vectors = ChannelPlan::to_vectors(plan, "sums", sums, tile,
                                           std::min<Index>(free_bytes / stage_bytes, 2), cores);
  plan.tile_text += to_string(DistTile{DistTile::Triple::covering(job.m, strip.rows),
                                       DistTile::Triple::covering(job.n, strip.cols),
                                       {plan.ranks, 1, 0}});
}

void run_all_reduce(const Job& job, Core& core, ToVectors& channel) {
  RankReducer reducer(core, job.reduction.value(), RankReducer::To::all_ranks);
  for_each_half_tile(job, core, channel, [&](const TileView<UB>& sums, const Global& result) {
    for (const Span rows : Cuts(sums.shape.rows, job.reduction->strip.rows)) {
      for (const Span cols : Cuts(sums.shape.cols, job.reduction->strip.cols))
        reducer.convert_and_send(sums.view(rows, cols), result.block(rows, cols));
    }
    channel.release();
  });
  reducer.finish();
}

}  // namespace cubesim::matmul
