// Dense x sparse -> dense. A task is one tile of C inside one block column of B, and walks that
// column's present blocks.

#include "cubesim/kernels/sparse/product_kernel.h"
#include "cubesim/kernels/sparse/product_reference.h"
#include "cubesim/kernels/sparse/tables.h"

namespace cubesim::sparse {
namespace {

class SparseMatmul final : public ProductKernel {
 public:
  void plan(Plan& plan) override {
    settle_dtypes(plan, "blocks", "c");
    plan.infer_shape("a", {&m, &k});
    const Extent depth{k, plan.given("a") != nullptr};
    const BlockMatrix stored =
        transpose_b ? plan_mask(plan, {n}, depth) : plan_mask(plan, depth, {n});
    a_ = plan.input("a", {dtype}, {m, k});
    blocks_ = plan.input("blocks", {dtype}, blocks_shape(plan, stored));
    c_ = plan.output("c", {out_dtype}, {m, n});

    // The block columns of B are the block rows of its transpose.
    const BlockCsr columns = transpose_b ? stored.csr() : stored.transposed().view_csr();
    block_ = transpose_b ? stored.block().transposed() : stored.block();
    choose_tile(plan, {n / block_.cols, {m, block_.cols}, block_.rows});
    csr_ = {plan, columns};
    if (!transpose_b) ids_ = {plan, "ids", columns.ids};
    shares_ = {plan, "shares", share_tasks(columns.index_ptr)};
    report_work(plan, stored, m);
  }

  void run(Core& core) const override {
    const Span share = shares_.range(core, core.block());
    if (share.size == 0) return;
    ProductPipeline pipeline(core, tile_);
    for (Index i = share.begin; i < share.end(); ++i) {
      const Task task = task_at(i);
      const Span rows = Cuts(m, tile_.m)[task.band];
      const Span cols = strips()[task.strip];
      const Span present = csr_.index_ptr.range(core, task.column);
      for (Index entry = present.begin; entry < present.end(); ++entry) {
        const Span ks{csr_.indices.at(core, entry), block_.rows};
        const Global b =
            transpose_b ? blocks_.matrix(entry).transposed() : blocks_.matrix(ids_.at(core, entry));
        pipeline.add(a_.block(rows, ks), b.block(cols));
      }
      pipeline.store_to(c_.block(rows, {task.column * block_.cols + cols.begin, cols.size}));
    }
    pipeline.finish();
  }

  void verify(Verifier& host) const override {
    std::vector<std::vector<std::pair<Index, Span>>> columns(n / block_.cols);  // ids, and their k
    for_each_block(host, [&](Index id, Span ks, Span cols) {
      if (transpose_b) std::swap(ks, cols);
      columns[cols.begin / block_.cols].emplace_back(id, ks);
    });
    constexpr Index kBand = 1024;
    for (const Span rows : Cuts(m, kBand)) {
      for (Index column = 0; column < std::ssize(columns); ++column) {
        ReferenceSum sum({rows.size, block_.cols}, dtype, tile_.k);
        for (const auto& [id, ks] : columns[column]) {
          sum.add(values_of(host[a_], rows, ks),
                  values_of(host[blocks_], {id * block_rows, block_rows}, {0, block_cols},
                            transpose_b));
        }
        sum.expect(host, c_, rows.begin, column * block_.cols);
      }
    }
  }

 private:
  // Tasks go along a band of C before the next band, so that a core finds its rows of A in L2.
  struct Task {
    Index band;
    Index column;
    Index strip;
  };
  Cuts strips() const { return {block_.cols, tile_.n}; }
  Task task_at(Index i) const {
    const Index columns = n / block_.cols;
    return {i / strips().size() / columns, i / strips().size() % columns, i % strips().size()};
  }

  // Storing a tile counts as half of a block's product, and a short band as a full one.
  std::vector<Index> share_tasks(const std::vector<Index>& index_ptr) const {
    const Index each_column = strips().size();
    const Index tasks = ceil_div(m, tile_.m) * (n / block_.cols) * each_column;
    return balance(tasks, cores, [&](Index i) {
      const Task task = task_at(i);
      const Index before = index_ptr[task.column];
      return i + 2 * ((task.band * index_ptr.back() + before) * each_column +
                      (index_ptr[task.column + 1] - before) * task.strip);
    });
  }

  Shape block_;  // of B as it is multiplied
  Global a_, blocks_, c_;
  CsrTables csr_;
  Table ids_;  // needless with transpose_b, whose blocks are stored in the order of use
  Table shares_;
};

CUBESIM_KERNEL(SparseMatmul, "sparse_matmul", "C = A x B, where B is block-sparse");

}  // namespace
}  // namespace cubesim::sparse
