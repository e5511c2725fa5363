// The attention kernel's parameters, and the plan that follows from them.

#include "cubesim/kernels/attention/job.h"
#include "cubesim/kernels/multiplier.h"
#include "cubesim/kernels/placement.h"

namespace cubesim::attention {
namespace {

class Attention final : public Kernel {
 public:
  Attention() : Kernel(CoreMix::both) {}

  void plan(Plan& plan) override {
    for (const char* input : {"v", "k"})
      plan.infer_shape(input, {&batch, &heads, &seq_kv, &head_dim});
    plan.infer_shape("q", {&batch, &heads, &seq_q, &head_dim});
    for (const char* input : {"v", "k", "q"})
      dtype.default_to(plan.format_of(input, {dtype}).dtype);
    if (!is_float(dtype)) refuse("dtype is {}, but must be fp16, bf16 or fp32", name(*dtype));
    const Global q = plan.input("q", {dtype}, {batch, heads, seq_q, head_dim});
    choose_tiles(plan.chip());
    job_.q = q;
    job_.k = plan.input("k", {dtype}, {batch, heads, seq_kv, head_dim});
    job_.v = plan.input("v", {dtype}, {batch, heads, seq_kv, head_dim});
    job_.o = plan.output("o", {dtype}, {batch, heads, seq_q, head_dim});
    plan.blocks = queue ? job_.matrices * ceil_div(seq_q, tile_q) : *cores;
    plan_channels(plan);

    const auto queries = static_cast<double>(seq_q);
    const auto diagonal = static_cast<double>(std::min<Index>(seq_q, seq_kv));
    const double pairs = causal ? diagonal * (diagonal + 1) / 2 + (queries - diagonal) * diagonal
                                : queries * static_cast<double>(seq_kv);
    plan.flops = 4 * pairs * static_cast<double>(job_.matrices * head_dim);
    plan.peak_flops_per_cycle = plan.chip().peak_flops_per_cycle(dtype);
    plan.instruction_limit = kMaxInstructionLimit;
    plan.tune(tile_q, doublings(16, 256));
    plan.tune(tile_kv, doublings(16, 512));
    plan.tune(preload, {0, 1, 2, 4});
    plan.tile_text = to_string(VecTile{{tile_q, tile_kv}});
  }

  void run(Core& core) const override { attention::run(job_, core); }
  void verify(Verifier& verifier) const override { attention::verify(job_, verifier); }

 private:
  static constexpr Index kWeightStages = 2;

  // The direct paths hold too few tiles for the scores to run further ahead.
  static constexpr Index kMaxDirectPreload = 3;

  void plan_channels(Plan& plan) {
    const auto channel = [&](auto direct, const char* name, DType type, Index cols, Index stages) {
      const Shape tile{tile_q, cols};
      return slots == 0
                 ? direct(plan, name, type, tile, stages, plan.blocks)
                 : ChannelPlan::through_gm(plan, name, type, tile, stages, plan.blocks, slots);
    };
    job_.scores =
        channel(ChannelPlan::to_vectors, "scores", DType::fp32, tile_kv, job_.scores.stages);
    job_.values =
        channel(ChannelPlan::to_vectors, "values", DType::fp32, head_dim, job_.values.stages);
    job_.weights = channel(ChannelPlan::to_cube, "weights", dtype, tile_kv, kWeightStages);
    job_.scores.piece_rows = job_.values.piece_rows = job_.vector_rows;
  }

  Index slots_in_gm() const { return std::max<Index>(preload, 2); }

  void choose_slots(const Chip& chip) {
    const bool has_paths =
        chip.paths[L0C][UB].bytes_per_cycle > 0 && chip.paths[UB][L1].bytes_per_cycle > 0;
    slots.default_to(has_paths && preload <= kMaxDirectPreload ? 0 : slots_in_gm());
    if (slots == 0 && !has_paths)
      refuse("slots is 0, but {} has no direct paths between its cube and vector cores", chip.name);
    // With more, each side would wait for the other to free a slot.
    const Index most = slots == 0 ? kMaxDirectPreload : 2 * slots - 1;
    if (preload > most)
      refuse("preload is {}, but can be at most {} with slots = {}", *preload, most, *slots);
  }

  // Shrinks the extents that are open. Cutting a step into parts is the last resort.
  void choose_tiles(const Chip& chip) {
    preload.default_to(1);
    choose_slots(chip);
    constexpr Index kPreferred = 128;
    Shape tile{std::min(kPreferred, round_up(seq_q, kFractalRows)),
               std::min(kPreferred, round_up(seq_kv, kFractalRows))};
    while (true) {
      tile_q.default_to(tile.rows);
      tile_kv.default_to(tile.cols);
      cube_kv.default_to(tile_kv);
      vector_rows.default_to(half_of(tile_q, 0).size);
      const bool q_can = !tile_q.given() && tile.rows > kFractalRows;
      const bool kv_can = !tile_kv.given() && tile.cols > kFractalRows;
      update_job();
      if ((!cube_misfit(chip) && !vector_misfit(chip)) || (!q_can && !kv_can)) break;
      Index& extent = q_can && (tile.rows >= tile.cols || !kv_can) ? tile.rows : tile.cols;
      extent = round_up(extent / 2, kFractalRows);
    }
    if (cube_kv < tile_kv && cube_kv % kFractalRows != 0)
      refuse("cube_kv is {}, but must be a multiple of 16 to cut a tile", *cube_kv);
    cut_steps(chip);
    for (const auto& problem : {vector_misfit(chip), cube_misfit(chip)}) {
      if (problem)
        refuse("the tile does not fit: {}, for {} queries by {} keys with head_dim {}", *problem,
               *tile_q, *tile_kv, *head_dim);
    }
    if (slots > 1) {  // A second step ahead hides the round trip through GM, if UB has room for it.
      preload.default_to(2);
      update_job();
      if (vector_misfit(chip)) preload.default_to(1);
      update_job();
    }
    job_.values.stages = 2;
    if (vector_misfit(chip)) job_.values.stages = 1;
  }

  void cut_steps(const Chip& chip) {
    for (; cube_misfit(chip) && !cube_kv.given() && cube_kv > kFractalRows; update_job())
      cube_kv.default_to(round_up(cube_kv / 2, kFractalRows));
    // A direct path needs room for whole halves; GM does not.
    if (vector_misfit(chip)) slots.default_to(slots_in_gm());
    for (update_job(); vector_misfit(chip) && !vector_rows.given() && vector_rows > 1; update_job())
      vector_rows.default_to(ceil_div(vector_rows, 2));
  }

  void update_job() {
    job_ = {.matrices = batch * heads,
            .seq_q = seq_q,
            .seq_kv = seq_kv,
            .head_dim = head_dim,
            .causal = causal,
            .tile_q = tile_q,
            .tile_kv = tile_kv,
            .cube_kv = std::min<Index>(cube_kv, tile_kv),
            .vector_rows = std::min<Index>(vector_rows, half_of(tile_q, 0).size),
            .slots = slots,
            .preload = preload};
    job_.scores.stages = 2;
  }

  std::optional<std::string> vector_misfit(const Chip& chip) const {
    return misfit(chip, {{UB, ub_bytes(job_, dtype)}});
  }

  std::optional<std::string> cube_misfit(const Chip& chip) const {
    const Shape widest{tile_q, std::max<Index>(job_.cube_kv, head_dim)};
    const auto bytes = [&](Index rows, Index cols) {
      return Capacity(rows, cols).bytes(L1, dtype);
    };
    return misfit(chip, {{L1, bytes(tile_q, head_dim) + 4 * bytes(job_.cube_kv, head_dim) +
                                  kWeightStages * bytes(tile_q, tile_kv)},
                         Multiplier::least_l0a(dtype, widest),
                         Multiplier::least_l0b(dtype, widest),
                         {L0C, 2 * Capacity(widest).bytes(L0C, DType::fp32)}});
  }

  Param<DType> dtype{*this, "dtype", DType::fp16, "of the tensors: fp16, bf16 or fp32"};
  Param<Index> batch{*this, "batch", 1, "the first axis of q, k, v and o"};
  Param<Index> heads{*this, "heads", 8, "their second axis"};
  Param<Index> seq_q{*this, "seq_q", 512, "queries"};
  Param<Index> seq_kv{*this, "seq_kv", 512, "keys and values"};
  Param<Index> head_dim{*this, "head_dim", 128, "their last axis", {1, 1 << 16}};
  Param<bool> causal{*this, "causal", false, "query i sees only keys j <= i"};
  Param<Index> tile_q{*this, "tile_q", kAuto, "queries in one step", {1, Mmad::kMaxExtent}};
  Param<Index> tile_kv{*this, "tile_kv", kAuto, "keys in one step", {1, Mmad::kMaxExtent}};
  Param<Index> cube_kv{*this, "cube_kv", kAuto, "keys in one product", {1, Mmad::kMaxExtent}};
  Param<Index> vector_rows{*this,
                           "vector_rows",
                           kAuto,
                           "queries that a vector core works on at once",
                           {1, Mmad::kMaxExtent}};
  Param<Index> slots{*this,
                     "slots",
                     kAuto,
                     "tiles in each ring in GM; 0 takes the 950's direct paths",
                     {0, kCrossFlagMaxCount}};
  Param<Index> preload{*this,
                       "preload",
                       kAuto,
                       "steps that the scores run ahead of the values",
                       {0, kCrossFlagMaxCount}};
  Param<bool> queue{*this, "queue", false,
                    "launch a block for each tile of queries, to queue on the cores"};

  Job job_{};
};

CUBESIM_KERNEL(Attention, "attention",
               "o = softmax(q k^T / sqrt(head_dim)) v, as a pipelined flash attention");

}  // namespace
}  // namespace cubesim::attention
