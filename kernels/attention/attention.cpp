// The attention kernel's parameters, and the plan that follows from them.

#include "cubesim/kernels/attention/job.h"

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
    job_.scores = ChannelPlan::to_vectors(plan, "scores", DType::fp32, {tile_q, tile_kv},
                                          job_.scores.stages, cores);
    job_.values = ChannelPlan::to_vectors(plan, "values", DType::fp32, {tile_q, head_dim},
                                          job_.values.stages, cores);
    job_.weights =
        ChannelPlan::to_cube(plan, "weights", dtype, {tile_q, tile_kv}, kWeightStages, cores);

    const auto queries = static_cast<double>(seq_q);
    const auto diagonal = static_cast<double>(std::min<Index>(seq_q, seq_kv));
    const double pairs = causal ? diagonal * (diagonal + 1) / 2 + (queries - diagonal) * diagonal
                                : queries * static_cast<double>(seq_kv);
    plan.flops = 4 * pairs * static_cast<double>(job_.matrices * head_dim);
    plan.peak_flops_per_cycle = plan.chip().peak_flops_per_cycle(dtype);
    plan.instruction_limit = kMaxInstructionLimit;
    plan.tune(tile_q, doublings(16, 256));
    plan.tune(tile_kv, doublings(16, 512));
    plan.tune(preload, {0, 1, 2});
    plan.tile_text = to_string(VecTile{{tile_q, tile_kv}});
  }

  void run(Core& core) const override { attention::run(job_, core); }
  void verify(Verifier& verifier) const override { attention::verify(job_, verifier); }

 private:
  static constexpr Index kWeightStages = 2;

  void choose_tiles(const Chip& chip) {
    constexpr Index kPreferred = 128;
    Shape tile{std::min(kPreferred, round_up(seq_q, kFractalRows)),
               std::min(kPreferred, round_up(seq_kv, kFractalRows))};
    while (true) {
      tile_q.default_to(tile.rows);
      tile_kv.default_to(tile.cols);
      job_ = {batch * heads, seq_q, seq_kv, head_dim, causal, tile_q, tile_kv, preload};
      job_.scores.stages = 2;
      const auto problem = misfit(chip);
      if (!problem) break;
      const bool q_can = !tile_q.given() && tile.rows > kFractalRows;
      const bool kv_can = !tile_kv.given() && tile.cols > kFractalRows;
      if (!q_can && !kv_can)
        refuse("the tile does not fit: {}, for {} queries by {} keys with head_dim {}", *problem,
               *tile_q, *tile_kv, *head_dim);
      Index& extent = q_can && (tile.rows >= tile.cols || !kv_can) ? tile.rows : tile.cols;
      extent = round_up(extent / 2, kFractalRows);
    }
    job_.values.stages = 2;
    if (misfit(chip)) job_.values.stages = 1;
  }

  std::optional<std::string> misfit(const Chip& chip) const {
    const Index widest = std::max<Index>(tile_kv, head_dim);
    const auto bytes = [&](Index rows, Index cols) {
      return Capacity(rows, cols).bytes(L1, dtype);
    };
    for (const auto& [buffer, needed] :
         {std::pair{UB, ub_bytes(job_, dtype)},
          {L1, bytes(tile_q, head_dim) + 4 * bytes(tile_kv, head_dim) +
                   kWeightStages * bytes(tile_q, tile_kv)},
          {L0A, 2 * bytes(tile_q, 1)},
          {L0B, 2 * bytes(1, widest)},
          {L0C, 2 * Capacity(tile_q, widest).bytes(L0C, DType::fp32)}}) {
      if (needed > chip.buffers[buffer])
        return fmt::format("{} needs {} B and has {} B", name(buffer), needed,
                           chip.buffers[buffer]);
    }
    return std::nullopt;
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
  Param<Index> preload{
      *this, "preload", 1, "steps that the scores run ahead of the values", {0, 2}};

  Job job_{};
};

CUBESIM_KERNEL(Attention, "attention",
               "o = softmax(q k^T / sqrt(head_dim)) v, as a pipelined flash attention");

}  // namespace
}  // namespace cubesim::attention
