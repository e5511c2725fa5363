// What matmul_gelu does on a vector core: it takes its half of each tile of sums, in the order in
// which the cube core sends them, and stores their GELU.

#include "cubesim/kernels/gelu.h"
#include "cubesim/kernels/matmul/schedule.h"

namespace cubesim::matmul {
namespace {

constexpr Index kStripElements = 4096;
constexpr Index kOutStages = 2;

// The rows that are worked on at once.
Capacity strip_of(const Job& job) {
  const Index cols = job.tile.n[0];
  return {std::clamp<Index>(kStripElements / cols, 1, half_of(job.tile.m[0], 0).size), cols};
}

}  // namespace

Index gelu_ub_bytes(const Job& job, DType output, Index stages) {
  return stages * Capacity(half_of(job.tile.m[0], 0).size, job.tile.n[0]).bytes(UB, DType::fp32) +
         strip_of(job).bytes(UB, DType::fp32) + kOutStages * strip_of(job).bytes(UB, output);
}

void run_gelu(const Job& job, Core& core, ToVectors& channel) {
  const Capacity strip = strip_of(job);
  Tile<UB> y(core, "y", DType::fp32, strip);
  Ring<UB> out(core, "c", kOutStages, job.c.dtype(), strip, kFromVector);
  Passes passes(job, core);
  while (const std::optional<Pass> pass = passes.next()) {
    for (const Span rows : Cuts(pass->rows, job.tile.m[0])) {
      for (const Span cols : Cuts(pass->cols, job.tile.n[0])) {
        const TileView<UB>& sums = channel.receive({rows.size, cols.size});
        const Index first_row = rows.begin + half_of(rows.size, core.sub_block()).begin;
        for (const Span some : Cuts(sums.shape.rows, strip.shape.rows)) {
          gelu(y, sums.view(some, {0, cols.size}));
          vec::convert(out.acquire(), y);
          out.publish();
          store(job.c.matrix(pass->matrix).block({first_row + some.begin, some.size}, cols),
                out.front());
          out.pop();
        }
        channel.release();
      }
    }
  }
}

}  // namespace cubesim::matmul
