#pragma once

// What the steps of the tutorial share: the parameters, the tensors and the reference.

#include <cubesim/sim/api/kernel.h>
#include <cubesim/sim/data/host_gemm.h>

#include <vector>

using namespace cubesim;

// A tile of c fills L0C, and two tiles of b fill L0B.
constexpr Index kTileM = 128;
constexpr Index kTileN = 256;
constexpr Index kTileK = 64;

struct OutputTile {
  Span rows;
  Span cols;
};

/// c = a * b in fp16. Each step adds its own run().
struct Product : Kernel {
  Param<Index> m{*this, "m", 1536, "rows of a and c"};
  Param<Index> n{*this, "n", 1024, "columns of b and c"};
  Param<Index> k{*this, "k", 512, "columns of a and rows of b"};
  Global a, b, c;
  std::vector<OutputTile> tiles;

  void plan(Plan& plan) override {
    cores.default_to(1);
    a = plan.input("a", {DType::fp16, LayoutKind::zN}, {m, k});
    b = plan.input("b", {DType::fp16, LayoutKind::zN}, {k, n});
    c = plan.output("c", {DType::fp16}, {m, n});
    tiles.clear();
    for (const Span rows : Cuts(m, kTileM)) {
      for (const Span cols : Cuts(n, kTileN)) tiles.push_back({rows, cols});
    }
  }

  void verify(Verifier& host) const override {
    std::vector<double> left(m * k), right(k * n), product(m * n);
    host[a].read_values({0, m}, {0, k}, left.data());
    host[b].read_values({0, k}, {0, n}, right.data());
    host_gemm(product.data(), left.data(), right.data(), m, n, k);

    const Tolerance fp32_sums{.absolute = 1e-6 * static_cast<double>(k)};
    const auto expected = [&](Index row, Index col) { return product[row * n + col]; };
    host.expect(c, expected, fp32_sums);
  }
};
