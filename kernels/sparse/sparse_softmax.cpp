// The softmax of each row over its present blocks. A task is a band of rows of one block row.

#include <cmath>

#include "cubesim/kernels/placement.h"
#include "cubesim/kernels/sparse/softmax_stream.h"
#include "cubesim/kernels/sparse/sparse_kernel.h"
#include "cubesim/kernels/sparse/tables.h"
#include "cubesim/kernels/sparse/triangle.h"
#include "cubesim/kernels/vector_kernel.h"

namespace cubesim::sparse {
namespace {

class SparseSoftmax final : public SparseKernel {
 public:
  SparseSoftmax() : SparseKernel(CoreMix::vector) {}

  void plan(Plan& plan) override {
    infer_dtype(plan, "blocks", dtype);
    if (!is_float(dtype)) refuse("dtype is {}, but must be fp16, bf16 or fp32", name(*dtype));
    const BlockMatrix matrix = plan_mask(plan, {rows}, {cols}, *triangle);
    job_.x = plan.input("blocks", {dtype}, blocks_shape(plan, matrix));
    job_.y = plan.output("y", {dtype}, blocks_shape(plan, matrix));
    job_.block = matrix.block();
    job_.stages = stages;
    job_.triangle = *triangle;
    const BlockCsr csr = matrix.csr();
    choose_tile(plan, csr.index_ptr);
    csr_ = {plan, csr};
    shares_ = {plan, "shares", share_tasks(csr.index_ptr)};
  }

  void run(Core& core) const override {
    const Span share = shares_.range(core, core.block());
    if (share.size == 0) return;
    SoftmaxStream stream(core, job_);
    Span ids;
    std::vector<Index> first_cols;
    for (Index task = share.begin; task < share.end(); ++task) {
      const Index block_row = task / bands().size();
      const Index band = task % bands().size();
      if (task == share.begin || band == 0) {
        ids = csr_.index_ptr.range(core, block_row);
        first_cols.clear();
        for (Index id = ids.begin; id < ids.end() && *triangle != Triangle::none; ++id)
          first_cols.push_back(csr_.indices.at(core, id));
      }
      stream.add(ids, bands()[band], block_row * block_rows, first_cols);
    }
    stream.finish();
  }

  void verify(Verifier& host) const override {
    std::map<Index, std::vector<Block>> by_first_row;
    for_each_block(host, [&](Index id, Span down, Span across) {
      by_first_row[down.begin].push_back({id, across.begin});
    });
    for (const auto& [first_row, blocks] : by_first_row) {
      for (Index row = first_row; row < first_row + block_rows; ++row)
        verify_row(host, row, blocks);
    }
  }

 private:
  struct Block {
    Index id;
    Index first_col;
  };
  Cuts bands() const { return {block_rows, job_.tile.rows}; }

  void choose_tile(Plan& plan, const std::vector<Index>& index_ptr) {
    Index most_blocks = 1;
    for (std::size_t row = 1; row < index_ptr.size(); ++row)
      most_blocks = std::max(most_blocks, index_ptr[row] - index_ptr[row - 1]);
    const auto shape_for = [&](Index elements) {
      job_.tile.cols = std::min(elements, most_blocks * block_cols);
      const Index width = std::min(elements, job_.blocks_in_tile() * block_cols);
      const Index height =
          std::clamp<Index>(elements / round_up(width, c0(dtype)), 1, ceil_div(rows, cores));
      return Shape{ceil_div(block_rows, ceil_div(block_rows, height)), width};
    };
    const auto problem = [&](Shape shape) {
      return misfit(plan.chip(), {{UB, SoftmaxStream::ub_bytes(shape, dtype, stages)}});
    };
    constexpr Index kStep = 256;
    Index elements = round_up(plan.chip().buffers[UB] / 4, kStep);
    while (elements > kStep && (problem(shape_for(elements)) || problem({1, elements})))
      elements -= kStep;
    tile.default_to(elements);
    job_.tile = shape_for(tile);
    // A tile that is given is checked as given, even when the problem is smaller.
    for (const Shape shape : {job_.tile, Shape{1, tile}}) {
      if (const auto reason = problem(shape))
        refuse("the tile does not fit: {}, for tile = {} and stages = {}", *reason, *tile, *stages);
    }
    tune_tile(plan, tile, stages, cores, plan.chip().vector_cores());
    plan.tile_text = to_string(VecTile{{job_.tile.rows, job_.tile.cols}});
  }

  // A band's work is its stored elements, and what starting its instructions takes.
  std::vector<Index> share_tasks(const std::vector<Index>& index_ptr) const {
    constexpr Index kOverheadInElements = 2048;
    std::vector<Index> filled_rows{0};  // above each block row
    for (std::size_t row = 1; row < index_ptr.size(); ++row)
      filled_rows.push_back(filled_rows.back() + (index_ptr[row] > index_ptr[row - 1] ? 1 : 0));
    const Index each_row = bands().size();
    const auto work_above = [&](Index row) {
      return index_ptr[row] * block_cols * job_.tile.rows + filled_rows[row] * kOverheadInElements;
    };
    return balance(rows / block_rows * each_row, cores, [&](Index task) {
      const Index band = task % each_row;
      return work_above(task / each_row) * (each_row - band) +
             work_above(ceil_div(task, each_row)) * band;
    });
  }

  void verify_row(Verifier& host, Index row, const std::vector<Block>& blocks) const {
    const Index width = block_cols;
    const auto stored_row = [&](Index i) {
      return Span{blocks[i].id * block_rows + row % block_rows, 1};
    };
    std::vector<double> x(blocks.size() * width);
    for (Index i = 0; i < std::ssize(blocks); ++i) {
      host[job_.x].read_values(stored_row(i), {0, width}, &x[i * width]);
      for (Index j = 0; j < width; ++j) {
        if (zeroes(*triangle, row, blocks[i].first_col + j)) x[i * width + j] = -INFINITY;
      }
    }
    const double peak = *std::ranges::max_element(x);
    double total = 0;
    for (const double value : x) total += std::exp(value - peak);
    // One rounding for each repeat and each chunk that is added, and a few for exp and div.
    const Index roundings = ceil_div(job_.tile.cols, lanes_of(DType::fp32)) +
                            std::ssize(blocks) * ceil_div(width, job_.tile.cols) + 40;
    std::vector<double> low(x.size());
    std::vector<double> high(x.size());
    for (std::size_t j = 0; j < x.size(); ++j) {
      if (x[j] == -INFINITY) continue;
      const double y = std::exp(x[j] - peak) / total;
      // Rounding x - peak moves its exponential by that much; past 104 the result is 0 anyway.
      const double error =
          y * 0x1p-24 * (static_cast<double>(roundings) + std::min(peak - x[j], 104.0)) + 0x1p-148;
      low[j] = y - error;
      high[j] = y + error;
    }
    for (Index i = 0; i < std::ssize(blocks); ++i)
      host.expect_between(job_.y, stored_row(i), {0, width}, &low[i * width], &high[i * width]);
  }

  Param<DType> dtype{*this, "dtype", DType::fp16, "of the tensors: fp16, bf16 or fp32"};
  Param<Index> rows{*this, "rows", 1024, "of the whole matrix"};
  Param<Index> cols{*this, "cols", 1024, "of the whole matrix"};
  TriangleParam triangle{*this};
  Param<Index> tile{*this, "tile", kAuto, "elements in one load", kTileLimits};
  Param<Index> stages{*this, "stages", 2, "copies of each buffer that GM fills or empties",
                      kStageLimits};
  SoftmaxJob job_;
  CsrTables csr_;
  Table shares_;
};

CUBESIM_KERNEL(SparseSoftmax, "sparse_softmax",
               "y = the softmax of each row, over its present blocks");

}  // namespace
}  // namespace cubesim::sparse
