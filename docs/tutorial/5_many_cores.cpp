// Step 5: the cores share out the output tiles.

#include "product.h"

struct ManyCores final : Product {
  void plan(Plan& plan) override {
    Product::plan(plan);
    cores.default_to(plan.chip().cube_cores);
  }

  void run(Core& core) const override {
    Ring<L1> a_l1(core, "a_l1", 2, DType::fp16, {kTileM, kTileK});
    Ring<L1> b_l1(core, "b_l1", 2, DType::fp16, {kTileK, kTileN});
    Ring<L0A> a_l0(core, "a_l0", 2, DType::fp16, {kTileM, kTileK});
    Ring<L0B> b_l0(core, "b_l0", 2, DType::fp16, {kTileK, kTileN});
    Tile<L0C> sum(core, "sum", DType::fp32, {kTileM, kTileN});

    for (Index i = core.block(); i < std::ssize(tiles); i += core.blocks()) {
      const auto [rows, cols] = tiles[i];
      for (const Span ks : Cuts(k, kTileK)) {
        a_l1.push(a.block(rows, ks));
        b_l1.push(b.block(ks, cols));

        a_l0.push(a_l1.front());
        a_l1.pop();
        b_l0.push(b_l1.front());
        b_l1.pop();

        const UnitFlag handover = ks.end() == k ? UnitFlag::final : UnitFlag::keep;
        mmad(sum, a_l0.front(), b_l0.front(), {.accumulate = ks.begin > 0, .unit_flag = handover});
        a_l0.pop();
        b_l0.pop();
      }
      store(c.block(rows, cols), sum, {.unit_flag = UnitFlag::final});
    }
  }
};

CUBESIM_KERNEL(ManyCores, "many_cores", "c = a * b, on every cube core");
