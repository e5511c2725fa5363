#include "cubesim/kernels/matmul/product_kernel.h"

#include <cmath>

namespace cubesim::matmul {

ProductKernel::ProductKernel(CoreMix mix, Index default_extent)
    : Kernel(mix),
      m(*this, "m", default_extent, "rows of A and C"),
      n(*this, "n", default_extent, "columns of B and C"),
      k(*this, "k", default_extent, "columns of A and rows of B") {}

void ProductKernel::settle_product(Plan& plan) {
  chip_ = &plan.chip();
  infer_product(plan);
  check_product();
}

void ProductKernel::infer_product(const Plan& plan) {
  plan.infer_shape("b", {&k, &n});
  plan.infer_shape("a", {&m, &k});
  const ArrayInfo* a = plan.given("a");
  const ArrayInfo* b = plan.given("b");
  if (a != nullptr && b != nullptr && a->shape.back() != b->shape.end()[-2]) {
    refuse("the input 'a' is {} and 'b' is {}, but a's columns must equal b's rows",
           to_string(a->shape), to_string(b->shape));
  }
  A.default_to(plan.format_of("a", {B.given() ? B->dtype : plan.format_of("b", {}).dtype}));
  B.default_to(plan.format_of("b", {A->dtype}));
  C.default_to(plan.format_of(
      "c", {A->dtype == DType::int8 || keeps_sums() ? accumulator_for(A->dtype) : A->dtype}));
  quant.default_to(plan.has_input("quant")       ? Quant::vector
                   : scale.given() && scale != 1 ? Quant::scalar
                                                 : Quant::none);
}

void ProductKernel::check_product() const {
  if (A->dtype != B->dtype)
    refuse("A is {} and B is {}, but the cube needs one dtype", name(A->dtype), name(B->dtype));
  if (chip_->k_per_cycle(A->dtype) == 0) {
    refuse("the cube of {} cannot multiply {}; use fp16, bf16, fp32 or int8", chip_->name,
           name(A->dtype));
  }
  if (const auto problem =
          conversion_problem(*chip_, accumulator_for(A->dtype), C->dtype, *quant != Quant::none))
    refuse("C: {}", *problem);
  if (*quant != Quant::scalar && (scale != 1 || offset != 0))
    refuse("scale and offset need quant = scalar");
  if (offset != 0 && size_of(C->dtype) != 1)
    refuse("offset is for 8-bit outputs, and C is {}", name(C->dtype));
  const QuantWord word{.scale = static_cast<float>(scale)};
  if (!word.has_legal_scale() || (word.scale == 0) != (scale == 0))
    refuse("scale is {}, which is not a normal fp32", *scale);
}

void ProductKernel::declare_scales(Plan& plan) {
  if (*quant == Quant::vector)
    job_.scales =
        plan.input("quant", {DType::u64}, {n}, [this](Tensor& words) { make_scales(words); });
  if (*quant == Quant::scalar)
    job_.scale =
        QuantWord{static_cast<float>(scale), static_cast<int>(offset), C->dtype == DType::int8};
}

// Scales that spread the sums of random operands over an 8-bit range.
void ProductKernel::make_scales(Tensor& words) const {
  const double typical_sum =
      std::sqrt(static_cast<double>(k)) / 3 * (A->dtype == DType::int8 ? 128 * 128 : 1);
  auto* word = reinterpret_cast<std::uint64_t*>(words.data());
  for (Index j = 0; j < n; ++j) {
    const auto spread = static_cast<double>(16 + word[j] % 48);
    const int centre = C->dtype == DType::u8 ? 128 : 0;
    const int shift = size_of(C->dtype) == 1 ? centre + static_cast<int>(word[j] >> 59) - 16 : 0;
    word[j] =
        QuantWord{static_cast<float>(spread / typical_sum), shift, C->dtype == DType::int8}.pack();
  }
}

}  // namespace cubesim::matmul
