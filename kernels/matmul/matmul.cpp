// The parameters of matmul and matmul_gelu, and the plan that follows from them.

#include "cubesim/kernels/matmul/product_kernel.h"
#include "cubesim/kernels/matmul/tiling.h"

namespace cubesim::matmul {
namespace {

class Matmul : public ProductKernel {
 public:
  explicit Matmul(CoreMix mix = CoreMix::cube) : ProductKernel(mix, 1024) {}

  void plan(Plan& plan) override {
    settle_product(plan);
    infer_problem(plan);
    check_problem();
    const CubeProblem operands{A, B, C, bias, *quant != Quant::none, *quant == Quant::vector, relu};
    tiles.choose({operands, m, n, k, batch * split_k, cores}, *chip_);
    unit_flag.default_to(!store_problem(*chip_, C, true) && !blocks_cut_sum_fractals());
    job_ = {.m = m,
            .n = n,
            .k = k,
            .batch = batch,
            .relu = relu,
            .hf32 = hf32,
            .tile = tiles.tile(),
            .stages = tiles.stages(),
            .order = order,
            .split_k = split_k,
            .unit_flag = unit_flag,
            .preload = preload,
            .shuffle_k = shuffle_k,
            .balanced_tail = *tail == Tail::balanced};
    job_.tile.split_k = split_k > 1;
    job_.tile.check(operands, chip_->cube_buffers(), job_.stages);
    declare_tensors(plan);
    check_schedule();
    offer_tunables(plan);

    plan.instruction_limit = kMaxInstructionLimit;
    plan.flops = 2.0 * static_cast<double>(batch) * static_cast<double>(m) *
                 static_cast<double>(n) * static_cast<double>(k);
    plan.peak_flops_per_cycle = chip_->peak_flops_per_cycle(A->dtype, hf32);
    plan.tile_text = to_string(job_.tile);
  }

  void run(Core& core) const override { matmul::run(job_, core); }

 protected:
  /// Whether each rank has a matrix of its own in the tensors, in place of a batch.
  virtual bool is_distributed() const { return false; }

 private:
  enum class Tail { short_last, balanced };

  void infer_problem(const Plan& plan) {
    for (const ArrayInfo* array : {plan.given("b"), plan.given("a")}) {
      if (array != nullptr && array->shape.size() > 2 && !is_distributed())
        batch.default_to(array->shape.end()[-3]);
    }
    bias.default_to(plan.has_input("bias"));
    order.default_to({TileOrder::Kind::swizzle, {3, m > n ? 0 : 1}});
    if (const auto needed = order->core_count()) cores.default_to(*needed);
  }

  void check_problem() const {
    if (hf32 && A->dtype != DType::fp32)
      refuse("hf32 is for fp32 operands, and A is {}", name(A->dtype));
    if (chip_->k_per_cycle(A->dtype, hf32) == 0) refuse("the cube of {} has no HF32", chip_->name);
    if (const auto problem = store_problem(*chip_, C, unit_flag.given() && unit_flag))
      refuse("C: {}", *problem);
    order->check_cores(cores);
  }

  // A padding layout's block is the operand's L1 tile, unless it names its own.
  Format stored(const Param<Format>& operand) const {
    Format format = operand;
    if (!is_padding(format.layout) || format.block != Shape{}) return format;
    format.block = &operand == &A   ? Shape{tiles.l1_m, tiles.l1_k}
                   : &operand == &B ? Shape{tiles.l1_kb, tiles.l1_n}
                                    : Shape{tiles.l1_m, tiles.l1_n};
    return format;
  }

  // The format, with a block only if a tile can reach from one block into the next.
  Format straddled(const Param<Format>& operand) const {
    return *tail == Tail::balanced ? stored(operand) : *operand;
  }

  void declare_tensors(Plan& plan) {
    const auto rank_of = [&](std::string_view input) {
      return plan.given(input) != nullptr ? plan.given(input)->shape.size() : 0;
    };
    const bool batched = is_distributed() || batch > 1 || rank_of("a") > 2 || rank_of("b") > 2;
    job_.shares_b = !is_distributed() && rank_of("b") == 2;
    const auto shape = [&](Index rows, Index cols, bool has_batch) {
      return has_batch ? Extents{batch * plan.ranks, rows, cols} : Extents{rows, cols};
    };
    job_.a = plan.input("a", stored(A), shape(m, k, batched));
    job_.b = plan.input("b", stored(B), shape(k, n, batched && !job_.shares_b));
    job_.c = plan.output("c", stored(C), shape(m, n, batched));
    if (bias) job_.bias = plan.input("bias", {bias_dtype(plan)}, {n});
    declare_scales(plan);
  }

  DType bias_dtype(const Plan& plan) const {
    const DType given = plan.format_of("bias", {accumulator_for(A->dtype)}).dtype;
    const bool widens = given == DType::fp16 || (given == DType::bf16 && chip_->mte.bf16_bias);
    return is_float(A->dtype) && widens ? given : accumulator_for(A->dtype);
  }

  void offer_tunables(Plan& plan) const {
    const Index granule = cube_granule(A->dtype);
    const auto extents = [&](Index problem, Index largest) {
      std::vector<ParamValue> values;
      for (Index value = granule; value <= std::min(round_up(problem, granule), largest);
           value += granule)
        values.emplace_back(value);
      return values;
    };
    const Index depth = round_up(k, granule);
    if (!tiles.l0_m.given()) plan.tune(tiles.l1_m, extents(m, 512));
    if (!tiles.l0_n.given()) plan.tune(tiles.l1_n, extents(n, 512));
    plan.tune(tiles.l1_k, doublings(granule, std::min<Index>(depth, 4096)));
    plan.tune(tiles.l0_k, doublings(granule, std::min<Index>(depth, 512)));
    plan.tune(tiles.l1_stages, {1, 2, 3, 4});
    plan.tune(tiles.l0_stages, {1, 2});
    plan.tune(tiles.l0c_stages, {1, 2});
    plan.tune(order, {"linear", "swizzle:8:1", "swizzle:3:1", "swizzle:3:0", "swizzle:8:0"});
    plan.tune(preload, {false, true});
    plan.tune(shuffle_k, {false, true});
    if (C->dtype == accumulator_for(A->dtype) && mix() == CoreMix::cube)
      plan.tune(split_k, doublings(1, std::min<Index>(cores, k / granule)));
    if (order->kind == TileOrder::Kind::grid) return;
    std::vector<ParamValue> counts;
    for (Index count = 1; count <= chip_->cube_cores; ++count) counts.emplace_back(count);
    plan.tune(cores, counts);
  }

  // The unit flag hands over whole fractals of L0C, so each must leave in one store.
  bool blocks_cut_sum_fractals() const {
    const Shape block = straddled(C).block;
    return block != Shape{} && (block.rows % kFractalRows != 0 || tiles.l0_m % kFractalRows != 0);
  }

  // Limits of this kernel's schedule, beyond the rules of the cube tile.
  void check_schedule() const {
    const Index granule = cube_granule(A->dtype);
    if (tiles.l1_k != tiles.l1_kb && (tiles.l1_k % granule != 0 || tiles.l1_kb % granule != 0)) {
      refuse("l1_k = {} and l1_kb = {} differ, so both must be multiples of {}", *tiles.l1_k,
             *tiles.l1_kb, granule);
    }
    if (std::max({*tiles.l0_m, *tiles.l0_n, *tiles.l0_k}) > Mmad::kMaxExtent)
      refuse("an mmad takes extents up to {}", Mmad::kMaxExtent);
    // A block of a padding layout must not cut what one instruction moves as a unit.
    const auto check_block = [&](const Param<Format>& operand, std::string_view what, Index extent,
                                 Index multiple) {
      if (straddled(operand).block == Shape{} || extent % multiple == 0) return;
      refuse("{} is {}, so {} = {} must be a multiple of {}", operand.name(),
             to_string(straddled(operand)), what, extent, multiple);
    };
    for (const Param<Format>* operand : {&A, &B}) {
      const Format format = straddled(*operand);
      const bool by_columns = is_column_major(format.layout);
      check_block(*operand, by_columns ? "its block's rows" : "its block's columns",
                  by_columns ? format.block.rows : format.block.cols, c0(format.dtype));
    }
    if (!is_column_major(A->layout)) check_block(A, "l1_k", tiles.l1_k, c0(A->dtype));
    if (is_column_major(B->layout)) check_block(B, "l1_kb", tiles.l1_kb, c0(B->dtype));
    check_block(C, "its block's columns", straddled(C).block.cols, kFractalRows);
    if (unit_flag && blocks_cut_sum_fractals()) {
      refuse("C is {}, so unit_flag needs its {} rows and l0_m = {} to be multiples of {}",
             to_string(straddled(C)), straddled(C).block.rows, *tiles.l0_m, kFractalRows);
    }
    // Each stage of A and of B takes a flag between two pipes, and the bias takes one more.
    if (bias && 2 * std::max(*tiles.l1_stages, *tiles.l0_stages) >= kFlagIds) {
      refuse(
          "with a bias, l1_stages and l0_stages can be at most {}: two pipes share only {} flags",
          (kFlagIds - 1) / 2, kFlagIds);
    }
  }

  Param<Index> batch{*this, "batch", 1, "independent products; the tensors gain a first axis"};
  Param<bool> hf32{*this, "hf32", false, "round fp32 operands to HF32, for speed"};
  Param<bool> bias{*this, "bias", false, "add the input bias to each row"};
  TileParams tiles{*this};
  Param<bool> unit_flag{*this, "unit_flag", kAuto,
                        "overlap mmad and write-out (default: true where C allows it)"};
  Param<bool> preload{*this, "preload", false, "issue the next output tile's first loads early"};
  Param<bool> shuffle_k{*this, "shuffle_k", false, "start each core at its own k step"};
  Param<TileOrder> order{*this, "order", kAuto,
                         "linear, swizzle:OFFSET:DIRECTION or grid:RxC (default: swizzle by 3)"};
  Choice<Tail> tail{
      *this,
      "tail",
      Tail::short_last,
      {"short", "balanced"},
      "a remainder of m, n or k is one short tile, or is shared with the tile before it"};
  Param<Index> split_k{*this, "split_k", 1, "slices of k, added up in GM with atomics", {1, 65536}};
};

class MatmulGelu final : public Matmul {
 public:
  MatmulGelu() : Matmul(CoreMix::both) {}

  void plan(Plan& plan) override {
    settle_product(plan);
    if (!is_float(A->dtype) || !is_float(C->dtype) || C->layout != LayoutKind::row) {
      refuse("A is {} and C is {}, but both must be floats, and C row-major", to_string(*A),
             to_string(*C));
    }
    if (relu || *quant != Quant::none) refuse("relu and quant cannot be combined with the GELU");
    Matmul::plan(plan);
    if (job_.split_k > 1)
      refuse("split_k cannot be combined with the GELU, which needs whole sums");
    const Index stages = gelu_ub_bytes(job_, C->dtype, 2) <= chip_->buffers[UB] ? 2 : 1;
    job_.to_vectors = ChannelPlan::to_vectors(plan, "sums", DType::fp32,
                                              {job_.tile.m[0], job_.tile.n[0]}, stages, cores);
  }
};

class MatmulAllReduce final : public Matmul {
 public:
  MatmulAllReduce() : Matmul(CoreMix::both) {}

  void plan(Plan& plan) override {
    for (const char* input : {"b", "a"}) {
      const ArrayInfo* array = plan.given(input);
      if (array != nullptr && array->shape.size() == 3) ranks.default_to(array->shape[0]);
    }
    plan.set_ranks(ranks);
    Matmul::plan(plan);
    if (job_.relu || job_.bias || *quant != Quant::none || job_.split_k > 1 || job_.batch > 1)
      refuse("relu, bias, quant, split_k and batch cannot be combined with the sum over the ranks");
    if (C->layout != LayoutKind::row) refuse("C is {}, but must be row-major", to_string(*C));
    plan.flops *= static_cast<double>(ranks);
    plan_all_reduce(job_, plan, cores);
  }

  void run(Core& core) const override {
    Job own = job_;
    own.a = job_.a.matrix(core.rank());
    own.b = job_.b.matrix(core.rank());
    matmul::run(own, core);
  }

 private:
  bool is_distributed() const override { return true; }

  Param<Index> ranks{*this, "ranks", 8, "chips; the tensors have a matrix for each"};
};

CUBESIM_KERNEL(MatmulAllReduce, "matmul_all_reduce",
               "every rank gets the sum of all ranks' A x B, sent while the cubes go on");
CUBESIM_KERNEL(Matmul, "matmul", "C = A x B on the cube cores, with bias, ReLU and quantisation");
CUBESIM_KERNEL(MatmulGelu, "matmul_gelu",
               "C = gelu(A x B + bias): the cube cores multiply, the vector cores activate");

}  // namespace
}  // namespace cubesim::matmul
