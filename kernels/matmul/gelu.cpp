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
  for_each_half_tile(job, core, channel, [&](const TileView<UB>& sums, const Global& result) {
    const Span cols{0, sums.shape.cols};
    for (const Span some : Cuts(sums.shape.rows, strip.shape.rows)) {
      gelu(y, sums.view(some, cols));
      vec::convert(out.acquire(), y);
      out.publish();
      store(result.block(some, cols), out.front());
      out.pop();
    }
    channel.release();
  });
}

}  // namespace cubesim::matmul
