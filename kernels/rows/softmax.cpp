#include <cmath>

#include "cubesim/kernels/rows/row_kernel.h"

namespace cubesim::rows {
namespace {

class Softmax final : public RowKernel {
 public:
  void plan(Plan& plan) override {
    plan_rows(plan, {.per_row_values = 2, .lines = 0, .stores_rows = true});
    y_ = plan.output("y", {dtype}, {rows, cols});
  }

  void run(Core& core) const override {
    RowStream stream(core, *this, 3);
    Tile<UB> peak(core, "peak", DType::fp32, Capacity::per_row(tile_.rows));
    Tile<UB> total(core, "total", DType::fp32, Capacity::per_row(tile_.rows));
    const auto exponentiate = [&](TileView<UB>& x) {
      vec::sub(x, x, peak);
      vec::exp(x, x);
    };
    for (const Span band : stream.bands) {
      for (const Span chunk : stream.chunks)
        stream.accumulate(Reduce::Kind::max, peak, stream.next(), chunk);
      for (const Span chunk : stream.chunks) {
        TileView<UB>& x = stream.again();
        exponentiate(x);
        stream.accumulate(Reduce::Kind::sum, total, x, chunk);
      }
      for (const Span chunk : stream.chunks) {
        TileView<UB>& x = stream.again();
        if (!stream.resident()) exponentiate(x);
        vec::div(x, x, total);
        stream.store(y_.block(band, chunk), x);
      }
    }
  }

  void verify(Verifier& host) const override {
    verify_rows(host, [&](const Values& x, Values& y, Values& error) {
      const double peak = *std::ranges::max_element(x);
      double total = 0;
      for (std::size_t j = 0; j < x.size(); ++j) total += y[j] = std::exp(x[j] - peak);
      // Rounding x - peak moves its exponential by that much; past 104 the result is 0 anyway.
      const double shared_error =
          sum_error() + 0x1p-24 * (8 + std::log(static_cast<double>(x.size())));
      for (std::size_t j = 0; j < x.size(); ++j) {
        y[j] /= total;
        error[j] = y[j] * (shared_error + 0x1p-24 * std::min(peak - x[j], 104.0)) + 0x1p-148;
      }
    });
  }
};

CUBESIM_KERNEL(Softmax, "softmax", "y = the softmax of each row of x");

}  // namespace
}  // namespace cubesim::rows
