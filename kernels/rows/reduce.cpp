#include <cmath>

#include "cubesim/kernels/rows/row_kernel.h"

namespace cubesim::rows {
namespace {

class RowReduce final : public RowKernel {
 public:
  void plan(Plan& plan) override {
    plan_rows(plan, {.per_row_values = 1, .lines = 0, .stores_rows = false});
    y_ = plan.output("y", {dtype}, {rows});
  }

  void run(Core& core) const override {
    RowStream stream(core, *this, 1);
    Tile<UB> total(core, "total", DType::fp32, Capacity::per_row(tile_.rows));
    for (const Span band : stream.bands) {
      for (const Span chunk : stream.chunks) stream.accumulate(*op, total, stream.next(), chunk);
      stream.store(y_.block(band).transposed(), total);
    }
  }

  void verify(Verifier& host) const override {
    verify_rows(host, [&](const Values& x, Values& y, Values& error) {
      y[0] = *op == Reduce::Kind::max ? *std::ranges::max_element(x) : 0;
      error[0] = 0;
      if (*op == Reduce::Kind::max) return;
      for (const double value : x) {
        y[0] += value;
        error[0] += sum_error() * std::abs(value);
      }
    });
  }

 private:
  Choice<Reduce::Kind> op{
      *this, "op", Reduce::Kind::sum, {"sum", "max"}, "what to take of each row"};
};

CUBESIM_KERNEL(RowReduce, "reduce", "y = the sum or the maximum of each row of x");

}  // namespace
}  // namespace cubesim::rows
