// Dense x dense -> sparse. A task is one tile of one present block. Tiles that the triangle mask
// touches leave through the vector cores, since the fixpipe writes only rectangles.

#include "cubesim/kernels/placement.h"
#include "cubesim/kernels/sparse/product_kernel.h"
#include "cubesim/kernels/sparse/product_reference.h"
#include "cubesim/kernels/sparse/tables.h"
#include "cubesim/kernels/sparse/triangle.h"
#include "cubesim/kernels/vector_kernel.h"

namespace cubesim::sparse {
namespace {

class SampledMatmul final : public ProductKernel {
 public:
  CoreMix mix() const override {
    return *triangle == Triangle::none ? CoreMix::cube : CoreMix::both;
  }

  void plan(Plan& plan) override {
    settle_dtypes(plan, "b", "blocks");
    plan.infer_shape("b", {transpose_b ? &n : &k, transpose_b ? &k : &n});
    plan.infer_shape("a", {&m, &k});
    const BlockMatrix result = plan_mask(plan, {m, plan.given("a") != nullptr},
                                         {n, plan.given("b") != nullptr}, *triangle);
    nnz_ = result.nnz();
    a_ = plan.input("a", {dtype}, {m, k});
    b_ = plan.input("b", {dtype}, transpose_b ? Extents{n, k} : Extents{k, n});
    blocks_ = plan.output("blocks", {out_dtype}, blocks_shape(plan, result));
    choose_tile(plan, {nnz_, result.block(), k});
    csr_ = {plan, result.csr()};
    if (*triangle != Triangle::none) plan_channel(plan);
    report_work(plan, result, k);
  }

  void run(Core& core) const override {
    std::optional<ToVectors> channel;
    if (*triangle != Triangle::none) channel.emplace(core, to_vectors_, Where{});
    if (core.kind() == CoreKind::vector) return zero_triangles(core, channel.value());

    ProductPipeline pipeline(core, tile_);
    const Global b = transpose_b ? b_.transposed() : b_;
    for_own_tasks(core, [&](Span rows, Span cols, const Global& result) {
      pipeline.add(a_.block(rows, {0, k}), b.block(cols));
      if (zeroes_any(*triangle, rows, cols)) return pipeline.send_to(channel.value());
      pipeline.store_to(result);
    });
    pipeline.finish();
  }

  void verify(Verifier& host) const override {
    for_each_block(host, [&](Index id, Span rows, Span cols) {
      constexpr Index kChunk = 512;
      ReferenceSum sum({rows.size, cols.size}, dtype, tile_.k);
      for (const Span ks : Cuts(k, kChunk)) {
        sum.add(values_of(host[a_], rows, ks),
                transpose_b ? values_of(host[b_], cols, ks, true) : values_of(host[b_], ks, cols));
      }
      sum.zero(*triangle, rows.begin, cols.begin);
      sum.expect(host, blocks_, id * block_rows, 0);
    });
  }

 private:
  Shape half_tile() const { return {half_of(tile_.m, 0).size, tile_.n}; }

  void plan_channel(Plan& plan) {
    const DType sums = accumulator_for(dtype);
    const Capacity padded(half_tile().rows, round_up(tile_.n, kFractalRows));
    if (const auto problem =
            misfit(plan.chip(), {{UB, padded.bytes(UB, sums) + padded.bytes(UB, out_dtype)}}))
      refuse("the tile does not fit: {}, for l1_m = {} and l1_n = {}", *problem, tile_.m, tile_.n);
    to_vectors_ = ChannelPlan::to_vectors(plan, "sums", sums, tile_.result(), 1, cores);
  }

  // Visits each tile's rows and columns in the whole matrix, and its place in `blocks`. Every block
  // is as much work as any other, so the cores take equal runs of tiles.
  template <class Visit>
  void for_own_tasks(Core& core, Visit visit) const {
    const Cuts down(block_rows, tile_.m);
    const Cuts across(block_cols, tile_.n);
    const Index each_block = down.size() * across.size();
    const Span share = share_of(core, nnz_ * each_block);
    if (share.size == 0) return;
    const auto end_of = [&](Index row) { return csr_.index_ptr.at(core, row + 1); };
    Index block_row = first_where(
        m / block_rows, [&](Index row) { return end_of(row) > share.begin / each_block; });
    Index row_end = end_of(block_row);
    for (Index task = share.begin; task < share.end(); ++task) {
      const Index id = task / each_block;
      while (id >= row_end) row_end = end_of(++block_row);
      const Span rows = down[task % each_block / across.size()];
      const Span cols = across[task % across.size()];
      visit(Span{block_row * block_rows + rows.begin, rows.size},
            Span{csr_.indices.at(core, id) + cols.begin, cols.size},
            blocks_.matrix(id).block(rows, cols));
    }
  }

  void zero_triangles(Core& core, ToVectors& channel) const {
    Ring<UB> out(core, "masked", 1, out_dtype, half_tile(), kFromVector);
    for_own_tasks(core, [&](Span rows, Span cols, const Global& result) {
      if (!zeroes_any(*triangle, rows, cols)) return;
      const Span half = half_of(rows.size, core.sub_block());
      const TileView<UB>& sums = channel.receive(result.shape());
      if (half.size == 0) return channel.release();
      TileView<UB>& masked = out.acquire();
      vec::convert(masked, sums);
      channel.release();
      fill_triangle(masked, *triangle, rows.begin + half.begin, cols.begin, 0);
      out.publish();
      store(result.block(half, {0, cols.size}), out.front());
      out.pop();
    });
  }

  TriangleParam triangle{*this};
  Index nnz_ = 0;
  Global a_, b_, blocks_;
  CsrTables csr_;
  ChannelPlan to_vectors_{};
};

CUBESIM_KERNEL(SampledMatmul, "sampled_matmul", "the blocks of A x B that a mask selects");

}  // namespace
}  // namespace cubesim::sparse
