#include "cubesim/kernels/sparse/sparse_kernel.h"

#include <cmath>
#include <random>

namespace cubesim::sparse {
namespace {

std::span<const std::uint8_t> entries_of(const Tensor& mask) {
  return {reinterpret_cast<const std::uint8_t*>(mask.data()),
          static_cast<std::size_t>(mask.bytes())};
}

// Visits the position in the mask of each block that may be present.
template <class Visit>
void for_each_allowed(Shape shape, Shape block, Triangle triangle, Visit visit) {
  Index position = 0;
  for (const Span rows : Cuts(shape.rows, block.rows)) {
    for (const Span cols : Cuts(shape.cols, block.cols)) {
      if (!zeroes_all(triangle, rows, cols)) visit(position);
      ++position;
    }
  }
}

// Selection sampling, seeded by the mask's random bytes. Unlike std::sample, it picks the same
// blocks with every standard library.
void choose_blocks(Tensor& mask, Shape shape, Shape block, Triangle triangle, Index allowed,
                   Index count) {
  const auto entries = entries_of(mask);
  std::seed_seq seed(entries.begin(), entries.begin() + std::min<Index>(mask.bytes(), 64));
  std::mt19937_64 random(seed);
  std::fill_n(mask.data(), mask.bytes(), std::byte{0});
  for_each_allowed(shape, block, triangle, [&](Index position) {
    if (count == 0 || static_cast<Index>(random() % allowed--) >= count) return;
    mask.data()[position] = std::byte{1};
    --count;
  });
}

}  // namespace

void SparseKernel::infer_dtype(const Plan& plan, std::string_view tensor, Param<DType>& parameter) {
  if (const ArrayInfo* array = plan.given_even_if_empty(tensor)) parameter.default_to(array->dtype);
}

void SparseKernel::infer_sizes(const Plan& plan, Extent rows, Extent cols) {
  const ArrayInfo* blocks = plan.given_even_if_empty("blocks");
  if (blocks != nullptr) {
    if (blocks->shape.size() != 3) {
      refuse("'blocks' has the shape {}, but must be [present blocks, block_rows, block_cols]",
             to_string(blocks->shape));
    }
    block_rows.default_to(blocks->shape[1]);
    block_cols.default_to(blocks->shape[2]);
  }
  const ArrayInfo* mask = plan.given("mask");
  if (mask == nullptr || mask->shape.size() != 2) return;
  const auto infer = [&](Extent extent, Param<Index>& block, Index count) {
    if (!extent.value.given() && !extent.is_inferred) {
      extent.value.default_to(count * block);
    } else if (blocks == nullptr && extent.value % count == 0) {
      block.default_to(extent.value / count);
    }
  };
  infer(rows, block_rows, mask->shape[0]);
  infer(cols, block_cols, mask->shape[1]);
}

BlockMatrix SparseKernel::plan_mask(Plan& plan, Extent rows, Extent cols, Triangle triangle) {
  plan.instruction_limit = kMaxInstructionLimit;
  if (!(density >= 0 && density <= 1)) refuse("density is {}, but must be from 0 to 1", *density);
  infer_sizes(plan, rows, cols);
  const Shape shape{rows.value, cols.value};
  const Shape block{block_rows, block_cols};
  try {
    grid_ = BlockMatrix::grid_of(shape, block);
  } catch (const RequestError& error) {
    refuse("{} = {}, {} = {}, block_rows = {}, block_cols = {}: {}", rows.value.name(), shape.rows,
           cols.value.name(), shape.cols, block.rows, block.cols, error.what());
  }

  Index allowed = 0;
  for_each_allowed(shape, block, triangle, [&](Index /*position*/) { ++allowed; });
  const auto most = static_cast<double>(allowed);
  if (const ArrayInfo* blocks = plan.given_even_if_empty("blocks"))
    density.default_to(std::min(static_cast<double>(blocks->shape[0]) / most, 1.0));
  // Before the mask is drawn, which takes seconds at that size.
  const double elements =
      density * most * static_cast<double>(block.rows) * static_cast<double>(block.cols);
  if (!plan.has_input("mask") && elements > static_cast<double>(plan.chip().hbm.bytes)) {
    refuse("the present blocks have {:.0f} elements, and the HBM of {} has {} B", elements,
           plan.chip().name, plan.chip().hbm.bytes);
  }
  const bool is_flat = plan.given("mask") != nullptr && plan.given("mask")->shape.size() == 1;
  const Plan::Known mask = plan.known_input(
      "mask", DType::u8,
      is_flat ? Extents{grid_.rows * grid_.cols} : Extents{grid_.rows, grid_.cols},
      [&](Tensor& random) {
        choose_blocks(random, shape, block, triangle, allowed, std::llround(density * most));
      });
  mask_ = mask.tensor;

  BlockMatrix matrix = BlockMatrix::sparse(shape, block, entries_of(mask.contents));
  matrix.check(triangle);
  if (plan.has_input("mask")) density.default_to(static_cast<double>(matrix.nnz()) / most);
  return matrix;
}

Extents SparseKernel::blocks_shape(const Plan& plan, const BlockMatrix& matrix) const {
  const ArrayInfo* blocks = plan.given_even_if_empty("blocks");
  if (blocks != nullptr && blocks->shape[0] != matrix.nnz())
    refuse("'blocks' holds {} blocks, but the mask has {}", blocks->shape[0], matrix.nnz());
  return {matrix.nnz(), block_rows, block_cols};
}

void SparseKernel::for_each_block(const Verifier& host,
                                  const std::function<void(Index, Span, Span)>& visit) const {
  const auto entries = entries_of(host[mask_]);
  for (Index i = 0, id = 0; i < std::ssize(entries); ++i) {
    if (entries[i] == 0) continue;
    visit(id++, {i / grid_.cols * block_rows, block_rows},
          {i % grid_.cols * block_cols, block_cols});
  }
}

}  // namespace cubesim::sparse
