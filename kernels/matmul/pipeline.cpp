// What matmul does on a core: GM -> L1 -> L0A and L0B -> cube -> L0C -> GM.

#include "cubesim/kernels/matmul/feed.h"
#include "cubesim/kernels/zero_sums.h"

namespace cubesim::matmul {
namespace {

class Pipeline {
 public:
  Pipeline(const Job& job, Core& core, ToVectors* to_vectors)
      : job_(job),
        core_(core),
        to_vectors_(to_vectors),
        l0_{job.tile.m[0], job.tile.n[0]},
        pass_(pass_shape(job, core.chip())),
        a_l1_(job, core, Feed::Operand::a),
        b_l1_(job, core, Feed::Operand::b),
        a_l0_(core, "a_l0", job.stages.l0, job.a.dtype(), {l0_.rows, job.tile.k[0]}),
        b_l0_(core, "b_l0", job.stages.l0, job.b.dtype(), {job.tile.k[0], l0_.cols}),
        c_l0_(core, "c_l0", job.stages.l0c, accumulator_for(job.a.dtype()),
              {l0_.rows, pass_.rows / l0_.rows * pass_.cols},
              job.unit_flag ? kByUnitFlag : usual_handoff(L0C)) {
    if (job.bias) {
      bias_l1_.emplace(core, "bias_l1", 1, job.bias->dtype(), Capacity::line(pass_.cols),
                       usual_handoff(L1), Where{});
      bias_.emplace(core, "bias", 1, accumulator_for(job.a.dtype()), Capacity::line(l0_.cols),
                    usual_handoff(BT), Where{});
    }
    if (job.scales) {
      scales_l1_.emplace(core, "quant_l1", 1, DType::u64, Capacity::line(pass_.cols),
                         Handoff{Pipe::MTE2, Pipe::FIX}, Where{});
      scales_.emplace(core, "quant", DType::u64, Capacity::line(l0_.cols), Where{});
    }
  }

  void run(const Pass& pass) {
    a_l1_.begin_pass();
    b_l1_.begin_pass();
    refill(a_l1_, b_l1_);
    if (bias_l1_) bias_l1_->push(job_.bias->block(pass.cols));
    take_accumulators(pass);

    bool first = true;
    for (KWalk walk(job_, core_, pass, std::min(job_.tile.k[1], job_.tile.k[2])); !walk.done();) {
      const Span loaded = walk.next();
      for (const Span ks : Cuts(loaded, job_.tile.k[0])) {
        multiply(pass, ks, std::exchange(first, false), walk.done() && ks.end() == loaded.end());
      }
      b_l1_.used_up_to(loaded.end());
      a_l1_.used_up_to(loaded.end());
      refill(a_l1_, b_l1_);
    }
    c_l0_.publish();
    write_out(pass);
  }

 private:
  // The L0 tiles of a pass lie side by side in one stage of L0C.
  void take_accumulators(const Pass& pass) {
    const TileView<L0C>& stage = c_l0_.acquire();
    sums_.clear();
    const Index count = ceil_div(pass.rows.size, l0_.rows) * ceil_div(pass.cols.size, l0_.cols);
    for (const Span cols : Cuts(count * l0_.cols, l0_.cols)) sums_.push_back(stage.columns(cols));
  }

  void multiply(const Pass& pass, Span ks, bool first, bool last) {
    const bool adds_bias = first && bias_;
    auto sum = sums_.begin();
    for (const Span rows : Cuts(pass.rows.size, l0_.rows)) {
      a_l0_.push(a_l1_.view(rows, ks));
      for (const Span cols : Cuts(pass.cols.size, l0_.cols)) {
        b_l0_.push(b_l1_.view(cols, ks));
        if (adds_bias) bias_->push(bias_l1_->front().view({0, 1}, cols));
        const TileView<L0A>& a = a_l0_.front();
        const TileView<L0B>& b = b_l0_.front();
        mmad(*sum++, a, b,
             {.accumulate = !first,
              .bias = adds_bias ? &bias_->front() : nullptr,
              .unit_flag = unit_flag(last)});
        if (adds_bias) bias_->pop();
        b_l0_.pop();
      }
      a_l0_.pop();
    }
    if (adds_bias) bias_l1_->pop();
  }

  void write_out(const Pass& pass) {
    const Global c = job_.c.matrix(pass.matrix).block(pass.rows, pass.cols);
    if (scales_l1_) scales_l1_->push(job_.scales->block(pass.cols));
    c_l0_.front();
    auto sum = sums_.begin();
    for (const Span rows : Cuts(pass.rows.size, l0_.rows)) {
      for (const Span cols : Cuts(pass.cols.size, l0_.cols)) {
        if (to_vectors_ != nullptr) {
          to_vectors_->send(*sum++, unit_flag(true));
          continue;
        }
        if (scales_) load(*scales_, scales_l1_->front().view({0, 1}, cols));
        store(c.block(rows, cols), *sum++,
              {.relu = job_.relu,
               .scale = job_.scale,
               .scales = scales_ ? &*scales_ : nullptr,
               .unit_flag = unit_flag(true)});
      }
    }
    c_l0_.pop();
    if (scales_l1_) scales_l1_->pop();
  }

  UnitFlag unit_flag(bool last) const {
    return !job_.unit_flag ? UnitFlag::off : last ? UnitFlag::final : UnitFlag::keep;
  }

  const Job& job_;
  Core& core_;
  ToVectors* to_vectors_;
  Shape l0_;
  Shape pass_;
  Feed a_l1_;
  Feed b_l1_;
  Ring<L0A> a_l0_;
  Ring<L0B> b_l0_;
  Ring<L0C> c_l0_;
  std::vector<TileView<L0C>> sums_;
  std::optional<Ring<L1>> bias_l1_;
  std::optional<Ring<BT>> bias_;
  std::optional<Ring<L1>> scales_l1_;
  std::optional<Tile<FB>> scales_;
};

// Not every chip can copy L1 to GM, so the zeros are a product, stored by the fixpipe.
void zero_c(const Job& job, Core& core) {
  const Shape shape{job.tile.m[0], job.tile.n[0]};
  Tile<L0C> zeros(core, "zeros", job.c.dtype(), shape);
  multiply_zeros(zeros, job.a.dtype());

  const Cuts rows(job.m, shape.rows);
  const Cuts cols(job.n, shape.cols);
  const TileShare share({}, job.batch, {rows.size(), cols.size()}, core.block(), core.blocks());
  for (Index i = 0; i < share.size(); ++i) {
    const Global block =
        job.c.matrix(share[i].matrix).block(rows[share[i].row], cols[share[i].col]);
    store(block, zeros.corner(block.shape()));
  }
  core.sync_all_cores();
}

}  // namespace

void run(const Job& job, Core& core) {
  std::optional<ToVectors> to_vectors;
  if (job.to_vectors) to_vectors.emplace(core, *job.to_vectors, Where{});
  if (to_vectors && core.kind() == CoreKind::vector)
    return (job.reduction ? run_all_reduce : run_gelu)(job, core, *to_vectors);

  const bool adds_slices = job.split_k > 1;
  if (adds_slices) zero_c(job, core);
  Passes passes(job, core);
  std::optional<Pass> pass = passes.next();
  if (!pass) return;

  if (adds_slices) core.set_atomic(Atomic::add, job.c.dtype());
  if (job.hf32) core.set_hf32(Hf32::nearest_even);
  for (Pipeline pipeline(job, core, to_vectors ? &*to_vectors : nullptr); pass;
       pass = passes.next())
    pipeline.run(*pass);
  if (job.hf32) core.set_hf32(Hf32::off);
  if (adds_slices) core.set_atomic(Atomic::none);
}

}  // namespace cubesim::matmul
