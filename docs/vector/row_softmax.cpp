// y = exp(x - max(x)) / sum(exp(x - max(x))) for each row, on the vector cores.

#include <cubesim/sim/api/kernel.h>

#include <cmath>

using namespace cubesim;

struct RowSoftmax final : Kernel {
  static constexpr Index kRows = 8;  // in one tile
  Param<Index> rows{*this, "rows", 4096, "of x and y"};
  Param<Index> cols{*this, "cols", 1000, "of x and y", {1, 1024}};
  Global input, output;

  RowSoftmax() : Kernel(CoreMix::vector) {}

  void plan(Plan& plan) override {
    input = plan.input("x", {DType::fp32}, {rows, cols});
    output = plan.output("y", {DType::fp32}, {rows, cols});
  }

  void run(Core& core) const override {
    Ring<UB> in(core, "x", 2, DType::fp32, {kRows, cols}, kToVector);
    Ring<UB> out(core, "y", 2, DType::fp32, {kRows, cols}, kFromVector);
    Tile<UB> peak(core, "peak", DType::fp32, Capacity::per_row(kRows));
    Tile<UB> total(core, "total", DType::fp32, Capacity::per_row(kRows));
    vec::RowReducer reducer(core, "reducer", DType::fp32, kRows);

    const Cuts bands(rows, kRows);
    for (Index i = core.block(); i < bands.size(); i += core.blocks()) {
      in.push(input.block(bands[i], {0, cols}));
      TileView<UB>& x = in.front();
      TileView<UB>& y = out.acquire();

      reducer.max(peak, x);
      vec::sub(y, x, peak);
      vec::exp(y, y);
      reducer.sum(total, y);
      vec::div(y, y, total);

      in.pop();
      out.publish();
      store(output.block(bands[i], {0, cols}), out.front());
      out.pop();
    }
  }

  void verify(Verifier& host) const override {
    const std::vector<float> x = host[input].values();
    const auto power = [&](Index row, Index col) { return std::exp(double{x[row * cols + col]}); };
    std::vector<double> totals(rows);
    for (Index row = 0; row < rows; ++row) {
      for (Index col = 0; col < cols; ++col) totals[row] += power(row, col);
    }
    const auto expected = [&](Index row, Index col) { return power(row, col) / totals[row]; };
    host.expect(output, expected, {.relative = 1e-5});
  }
};

CUBESIM_KERNEL(RowSoftmax, "row_softmax", "y = the softmax of each row of x");
