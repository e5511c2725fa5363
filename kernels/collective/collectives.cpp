// The four collectives, on the vector cores. Each rank writes straight to the others.

#include <cmath>

#include "cubesim/kernels/collective/rank_reducer.h"
#include "cubesim/kernels/vector_kernel.h"
#include "cubesim/sim/data/dist_tile.h"

namespace cubesim {
namespace {

constexpr Index kTileBytes = 16384;
constexpr Index kStages = 2;

// x is [ranks, rows, cols]. It is tiled whole, or in the equal slices that go to each rank.
class Collective : public Kernel {
 protected:
  Collective() : Kernel(CoreMix::vector) {}

  void settle(Plan& plan, bool in_slices) {
    plan.infer_shape("x", {&ranks, &rows, &cols});
    dtype.default_to(plan.format_of("x", {dtype}).dtype);
    if (dtype == DType::u64) refuse("dtype cannot be u64");
    plan.set_ranks(ranks);
    if (in_slices && rows % ranks != 0) {
      refuse("rows is {}, but must be a multiple of ranks = {}: each rank gets an equal slice",
             *rows, *ranks);
    }
    part_ = {in_slices ? rows / ranks : *rows, cols};
    x_ = plan.input("x", {dtype}, {ranks, rows, cols});

    tile_cols.default_to(std::min<Index>(cols, kTileBytes / size_of(dtype)));
    const Index row_bytes = round_up(tile_cols * size_of(dtype), kBlockBytes);
    tile_rows.default_to(std::clamp<Index>(kTileBytes / row_bytes, 1, ceil_div(part_.rows, cores)));
    tile_ = {DistTile::Triple::covering(part_.rows, tile_rows),
             DistTile::Triple::covering(cols, tile_cols),
             {ranks, 1, 0}};
    plan.tune(tile_rows, doublings(1, std::min<Index>(part_.rows, 1024)));
    plan.tune(cores, doublings(1, plan.chip().vector_cores()));
    plan.instruction_limit = kMaxInstructionLimit;
  }

  void finish_plan(Plan& plan, Index more_ub_bytes) const {
    tile_.check(part_, ranks);
    const Index bytes = kStages * Capacity(tile_rows, tile_cols).bytes(UB, dtype) + more_ub_bytes;
    if (bytes > plan.chip().buffers[UB]) {
      refuse("the tile {} x {} does not fit: UB needs {} B and has {} B", *tile_rows, *tile_cols,
             bytes, plan.chip().buffers[UB]);
    }
    plan.tile_text = to_string(tile_);
  }

  Ring<UB> staging(Core& core) const { return {core, "x", kStages, dtype, {tile_rows, tile_cols}}; }
  Index tiles() const { return tile_.row.pieces() * tile_.col.pieces(); }

  template <class Visit>
  void for_each_tile(const Core& core, Visit visit) const {
    for_own_tiles(core, part_, {tile_rows, tile_cols}, visit);
  }
  Span in_slice(Index slice, Span some) const {
    return {slice * part_.rows + some.begin, some.size};
  }

  Param<Index> ranks{*this, "ranks", 8, "chips"};
  Param<DType> dtype{*this, "dtype", DType::fp16, "of the tensors"};
  Param<Index> rows{*this, "rows", 1024, "of one rank's x"};
  Param<Index> cols{*this, "cols", 1024, "of one rank's x"};
  Param<Index> tile_rows{*this, "tile_rows", kAuto, "rows in one transfer", kTileLimits};
  Param<Index> tile_cols{*this, "tile_cols", kAuto, "columns in one transfer", kTileLimits};

  Shape part_;
  DistTile tile_;
  Global x_, y_;
};

// y's slice i on each rank comes from rank i: all of its x, or the slice that is meant for that
// rank.
template <bool kSlices>
class Exchange final : public Collective {
 public:
  void plan(Plan& plan) override {
    settle(plan, kSlices);
    tile_ranks.default_to(ranks);
    tile_.rank = DistTile::Triple::covering(ranks, tile_ranks);
    y_ = plan.output("y", {dtype}, {ranks, ranks * part_.rows, cols});
    finish_plan(plan, 0);
  }

  void run(Core& core) const override {
    Ring<UB> ring = staging(core);
    for (Index group = 0; group < tile_.rank.pieces(); ++group) {
      const Span turns = tile_.rank[group];
      for_each_tile(core, [&](Span some_rows, Span some_cols) {
        for (Index turn = turns.begin; turn < turns.end(); ++turn) {
          // Each core starts with another rank, so that the links are all busy.
          const Index peer = (core.rank() + core.block() + turn) % ranks;
          if (kSlices || turn == turns.begin) {
            ring.push(
                x_.matrix(core.rank()).block(in_slice(kSlices ? peer : 0, some_rows), some_cols));
          }
          store(y_.matrix(peer).block(in_slice(core.rank(), some_rows), some_cols), ring.front());
          if (kSlices || turn + 1 == turns.end()) ring.pop();
        }
      });
    }
    meet_other_ranks(core);
  }

  void verify(Verifier& host) const override {
    std::vector<double> values(cols);
    for (Index row = 0; row < ranks * ranks * part_.rows; ++row) {
      const Index receiver = row / part_.rows / ranks;
      const Index sender = row / part_.rows % ranks;
      const Index source = sender * rows + (kSlices ? receiver * part_.rows : 0) + row % part_.rows;
      host[x_].read_values({source, 1}, {0, cols}, values.data());
      host.expect_between(y_, {row, 1}, {0, cols}, values.data(), values.data());
    }
  }

 private:
  Param<Index> tile_ranks{*this, "tile_ranks", kAuto,
                          "ranks that a core serves in one sweep over its tiles (default: all)"};
};

// The sum of all ranks' x: all of it on each rank, or slice i on rank i.
template <bool kSlices>
class Reduction final : public Collective {
 public:
  void plan(Plan& plan) override {
    settle(plan, kSlices);
    if (!is_float(dtype) && dtype != DType::int32)
      refuse("dtype is {}, but a sum needs fp16, bf16, fp32 or int32", name(*dtype));
    y_ = plan.output("y", {dtype}, {ranks, part_.rows, cols});
    const Shape tile{std::min<Index>(tile_rows, part_.rows), std::min<Index>(tile_cols, cols)};
    const Shape strip = RankReducer::Room::strip_of(dtype, tile, kTileBytes);
    finish_plan(plan, RankReducer::Room::ub_bytes(dtype, strip));
    room_.emplace(plan, dtype, tile, ceil_div(tiles(), cores) * (kSlices ? *ranks : 1), cores,
                  kTileBytes);
  }

  void run(Core& core) const override {
    Ring<UB> ring = staging(core);
    RankReducer reducer(core, room_.value(),
                        kSlices ? RankReducer::To::owner : RankReducer::To::all_ranks);
    for_each_tile(core, [&](Span some_rows, Span some_cols) {
      for (Index turn = 0; turn < (kSlices ? *ranks : 1); ++turn) {
        const Index slice = kSlices ? reducer.owner() : 0;
        ring.push(x_.matrix(core.rank()).block(in_slice(slice, some_rows), some_cols));
        store(reducer.outbox({some_rows.size, some_cols.size}), ring.front());
        ring.pop();
        reducer.send(y_.block(some_rows, some_cols));
      }
    });
    reducer.finish();
  }

  void verify(Verifier& host) const override {
    std::vector<double> values(cols), low(cols), high(cols);
    for (Index row = 0; row < rows; ++row) {
      std::vector<double> sums(cols), sizes(cols);
      for (Index rank = 0; rank < ranks; ++rank) {
        host[x_].read_values({rank * rows + row, 1}, {0, cols}, values.data());
        for (Index j = 0; j < cols; ++j) {
          sums[j] += values[j];
          sizes[j] += std::abs(values[j]);
        }
      }
      for (Index j = 0; j < cols; ++j)
        std::tie(low[j], high[j]) = bound_rank_sum(dtype, sums[j], sums[j], sizes[j], ranks);
      for (Index copy = 0; copy < (kSlices ? 1 : *ranks); ++copy)
        host.expect_between(y_, {copy * rows + row, 1}, {0, cols}, low.data(), high.data());
    }
  }

 private:
  std::optional<RankReducer::Room> room_;
};

using AllReduce = Reduction<false>;
using ReduceScatter = Reduction<true>;
using AllGather = Exchange<false>;
using AllToAll = Exchange<true>;

CUBESIM_KERNEL(AllReduce, "all_reduce", "every rank gets the sum of all ranks' x");
CUBESIM_KERNEL(AllGather, "all_gather", "every rank gets all ranks' x, joined along the rows");
CUBESIM_KERNEL(ReduceScatter, "reduce_scatter", "rank i gets slice i of the sum of all ranks' x");
CUBESIM_KERNEL(AllToAll, "all_to_all", "rank i gets slice i of each rank's x");

}  // namespace
}  // namespace cubesim
