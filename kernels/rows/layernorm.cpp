#include <cmath>
#include <numeric>

#include "cubesim/kernels/rows/row_kernel.h"

namespace cubesim::rows {
namespace {

// Some columns of gamma or beta, in fp32.
class Weights {
 public:
  Weights(Core& core, const std::string& name, const Global& source, Index width)
      : source_(source),
        loaded_(core, name, 1, source.dtype(), Capacity::line(width), kToVector),
        values_(core, name + "_fp32", DType::fp32, Capacity::line(width)) {}

  const TileView<UB>& of(Span cols) {
    if (std::exchange(held_, cols) == cols) return values_;
    loaded_.push(source_.block(cols));
    vec::convert(values_, loaded_.front());
    loaded_.pop();
    return values_;
  }

 private:
  Global source_;
  Ring<UB> loaded_;
  Tile<UB> values_;
  Span held_;
};

class LayerNorm final : public RowKernel {
 public:
  void plan(Plan& plan) override {
    if (epsilon < 0) refuse("epsilon is {}, but cannot be negative", *epsilon);
    plan_rows(plan, {.per_row_values = 2, .lines = 2, .work_tiles = 1, .stores_rows = true});
    gamma_ = plan.input("gamma", {dtype}, {cols});
    beta_ = plan.input("beta", {dtype}, {cols});
    y_ = plan.output("y", {dtype}, {rows, cols});
  }

  void run(Core& core) const override {
    RowStream stream(core, *this, 3);
    Weights gamma(core, "gamma", gamma_, tile_.cols);
    Weights beta(core, "beta", beta_, tile_.cols);
    Tile<UB> mean(core, "mean", DType::fp32, Capacity::per_row(tile_.rows));
    Tile<UB> spread(core, "spread", DType::fp32, Capacity::per_row(tile_.rows));
    Tile<UB> squares(core, "squares", DType::fp32, tile_);
    const double share = 1 / static_cast<double>(cols);
    for (const Span band : stream.bands) {
      for (const Span chunk : stream.chunks)
        stream.accumulate(Reduce::Kind::sum, mean, stream.next(), chunk);
      vec::mul(mean, mean, share);
      for (const Span chunk : stream.chunks) {
        TileView<UB>& x = stream.again();
        vec::sub(x, x, mean);
        vec::mul(squares, x, x);
        stream.accumulate(Reduce::Kind::sum, spread, squares, chunk);
      }
      vec::mul(spread, spread, share);
      vec::add(spread, spread, *epsilon);
      vec::sqrt(spread, spread);
      for (const Span chunk : stream.chunks) {
        TileView<UB>& x = stream.again();
        if (!stream.resident()) vec::sub(x, x, mean);
        vec::div(x, x, spread);
        vec::mul(x, x, gamma.of(chunk));
        vec::add(x, x, beta.of(chunk));
        stream.store(y_.block(band, chunk), x);
      }
    }
  }

  void verify(Verifier& host) const override {
    const std::vector<float> gamma = host[gamma_].values();
    const std::vector<float> beta = host[beta_].values();
    verify_rows(host, [&](const Values& x, Values& y, Values& error) {
      const auto count = static_cast<double>(x.size());
      const double mean = std::reduce(x.begin(), x.end()) / count;
      double magnitude = 0;
      double variance = 0;
      for (const double value : x) {
        magnitude += std::abs(value) / count;
        variance += (value - mean) * (value - mean) / count;
      }
      const double spread = std::sqrt(variance + epsilon);
      const double shift = sum_error() * magnitude / spread;  // what the mean's error does to z
      for (std::size_t j = 0; j < x.size(); ++j) {
        const double z = (x[j] - mean) / spread;
        y[j] = z * gamma[j] + beta[j];
        error[j] = std::abs(gamma[j]) * (shift + std::abs(z) * (shift + sum_error())) +
                   0x1p-23 * std::abs(y[j]);
      }
    });
  }

 private:
  Param<double> epsilon{*this, "epsilon", 1e-5, "added to the variance"};
  Global gamma_, beta_;
};

CUBESIM_KERNEL(LayerNorm, "layernorm",
               "y = (x - mean) / sqrt(variance + epsilon) * gamma + beta, by rows");

}  // namespace
}  // namespace cubesim::rows
