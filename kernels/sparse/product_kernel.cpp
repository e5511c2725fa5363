#include "cubesim/kernels/sparse/product_kernel.h"

#include "cubesim/kernels/placement.h"

namespace cubesim::sparse {

void ProductKernel::settle_dtypes(const Plan& plan, std::string_view right,
                                  std::string_view output) {
  const Chip& chip = plan.chip();
  infer_dtype(plan, right, dtype);
  infer_dtype(plan, "a", dtype);
  if (chip.k_per_cycle(dtype) == 0) {
    refuse("dtype is {}, but the cube of {} multiplies fp16, bf16, fp32 or int8", name(*dtype),
           chip.name);
  }
  out_dtype.default_to(is_float(dtype) ? *dtype : accumulator_for(dtype));
  infer_dtype(plan, output, out_dtype);
  if (conversion_problem(chip, accumulator_for(dtype), out_dtype, false)) {
    refuse("out_dtype is {}, but products of {} are {}", name(*out_dtype), name(*dtype),
           is_float(dtype) ? "fp16, bf16 or fp32" : "int32");
  }
}

std::optional<std::string> ProductKernel::tile_misfit(const Chip& chip) const {
  const Shape result{l1_m, l1_n};
  const Index stage = Capacity(l1_m, l1_k).bytes(L1, dtype) + Capacity(l1_k, l1_n).bytes(L1, dtype);
  return misfit(chip, {{L0C, l0c_stages * Capacity(result).bytes(L0C, accumulator_for(dtype))},
                       Multiplier::least_l0a(dtype, result),
                       Multiplier::least_l0b(dtype, result),
                       {L1, l1_stages * stage}});
}

void ProductKernel::choose_tile(Plan& plan, const Products& products) {
  const Chip& chip = plan.chip();
  const auto halve = [&](Param<Index>& extent, Index least) {
    if (extent.given() || extent <= least) return false;
    extent.default_to(round_up(extent / 2, cube_granule(dtype)));
    return true;
  };
  const auto halve_result = [&](Index least) {
    return l1_m > l1_n ? halve(l1_m, least) || halve(l1_n, least)
                       : halve(l1_n, least) || halve(l1_m, least);
  };
  const auto tiles = [&] {
    return products.count * ceil_div(products.largest.rows, l1_m) *
           ceil_div(products.largest.cols, l1_n);
  };
  constexpr Index kWidest = 256;
  constexpr Index kWorthACore = 64;
  const Index granule = cube_granule(dtype);
  l1_m.default_to(std::min(products.largest.rows, kWidest));
  l1_n.default_to(std::min(products.largest.cols, kWidest));
  l1_stages.default_to(2);
  l0c_stages.default_to(1);
  l1_k.default_to(1);
  while (tile_misfit(chip) && halve_result(granule)) continue;
  while (2 * tiles() <= cores && halve_result(kWorthACore)) continue;
  l1_k.default_to(std::min(products.depth, chip.largest_request_bytes() / size_of(dtype)));
  while (tile_misfit(chip) && halve(l1_k, granule)) continue;

  const auto most_that_fit = [&](Param<Index>& stages, Index most) {
    for (stages.default_to(most); most > 1 && tile_misfit(chip);) stages.default_to(--most);
  };
  most_that_fit(l1_stages, 4);
  most_that_fit(l0c_stages, 2);
  if (const auto problem = tile_misfit(chip)) {
    refuse("the tile does not fit: {}, for l1_m = {}, l1_n = {} and l1_k = {}", *problem, *l1_m,
           *l1_n, *l1_k);
  }
  tile_ = {dtype, l1_m, l1_n, l1_k, l1_stages, l0c_stages};
  const Index l0_k = std::min(Multiplier::step_for(chip, dtype, tile_.result()), tile_.k);
  plan.tile_text = to_string(CubeTile({l1_m, l1_m}, {l0_k, l1_k}, {l1_n, l1_n}));
  offer_tunables(plan, products);
}

void ProductKernel::offer_tunables(Plan& plan, const Products& products) const {
  const auto extents = [&](Index whole) {
    return doublings(cube_granule(dtype), std::min<Index>(whole, 1024));
  };
  plan.tune(l1_m, extents(products.largest.rows));
  plan.tune(l1_n, extents(products.largest.cols));
  plan.tune(l1_k, extents(products.depth));
  plan.tune(l1_stages, {1, 2, 3, 4});
  plan.tune(l0c_stages, {1, 2});
  plan.tune(cores, doublings(1, plan.chip().cube_cores));
}

void ProductKernel::report_work(Plan& plan, const BlockMatrix& matrix, Index dense_extent) const {
  plan.flops = 2 * static_cast<double>(matrix.nnz() * block_rows * block_cols) *
               static_cast<double>(dense_extent);
  plan.peak_flops_per_cycle = plan.chip().peak_flops_per_cycle(dtype);
}

}  // namespace cubesim::sparse
