#include "cubesim/kernels/matmul/schedule.h"

#include <numeric>

namespace cubesim::matmul {
namespace {

Index panel_of(const Job& job) { return std::max(job.tile.k[1], job.tile.k[2]); }

// Balanced pieces meet on a granule, or on as much of one as the tile itself keeps to. The unit
// then divides the tile, so no piece outgrows the buffers.
BalancedCuts cut(const Job& job, Span whole, Index tile, Index granule) {
  return {whole, tile, job.balanced_tail ? std::gcd(tile, granule) : tile};
}

// The output tiles along m or n, which must not cut a fractal of C either.
BalancedCuts output_tiles(const Job& job, Index extent, Index tile) {
  const Index of_c = is_fractal(job.c.layout().kind) ? c0(job.c.dtype()) : 1;
  return cut(job, {0, extent}, tile, std::max(cube_granule(job.a.dtype()), of_c));
}

// Slices start where a load can: on a fractal, or else on a panel.
Cuts slices_of(const Job& job) {
  const Index granule = cube_granule(job.a.dtype());
  const Index unit = panel_of(job) % granule == 0 ? granule : panel_of(job);
  return {job.k, round_up(ceil_div(job.k, job.split_k), unit)};
}

}  // namespace

Shape pass_shape(const Job& job, const Chip& chip) {
  const CubeTile& tile = job.tile;
  const Index tile_bytes = Capacity(tile.m[0], tile.n[0]).bytes(L0C, DType::fp32);
  const Index room = chip.buffers[L0C] / (job.stages.l0c * tile_bytes);
  const Index across = std::min(tile.n[1] / tile.n[0], room);
  return {std::min(tile.m[1] / tile.m[0], room / across) * tile.m[0], across * tile.n[0]};
}

Passes::Passes(const Job& job, const Core& core)
    : job_(&job),
      shape_(pass_shape(job, core.chip())),
      slices_(slices_of(job)),
      tiles_(job.order, job.batch * slices_.size(),
             {ceil_div(job.m, job.tile.m[1]), ceil_div(job.n, job.tile.n[1])}, core.block(),
             core.blocks()) {}

std::optional<Pass> Passes::next() {
  if (tile_ >= tiles_.size()) return std::nullopt;
  const TileIndex tile = tiles_[tile_];
  const Cuts rows(output_tiles(*job_, job_->m, job_->tile.m[1])[tile.row], shape_.rows);
  const Cuts cols(output_tiles(*job_, job_->n, job_->tile.n[1])[tile.col], shape_.cols);
  const Pass pass{tile.matrix / slices_.size(), rows[part_ / cols.size()],
                  cols[part_ % cols.size()], slices_[tile.matrix % slices_.size()]};
  if (++part_ == rows.size() * cols.size()) {
    part_ = 0;
    ++tile_;
  }
  return pass;
}

KWalk::KWalk(const Job& job, const Core& core, const Pass& pass, Index step)
    : panels_(cut(job, pass.ks, panel_of(job), cube_granule(job.a.dtype()))),
      next_panel_(job.shuffle_k ? core.block() % panels_.size() : 0),
      step_(step),
      left_(pass.ks.size) {}

Span KWalk::next() {
  if (at_ == panel_end_) {
    if (next_panel_ == panels_.size()) next_panel_ = 0;
    const Span panel = panels_[next_panel_++];
    at_ = panel.begin;
    panel_end_ = panel.end();
  }
  const Span piece{at_, std::min(step_, panel_end_ - at_)};
  at_ = piece.end();
  left_ -= piece.size;
  return piece;
}

}  // namespace cubesim::matmul
