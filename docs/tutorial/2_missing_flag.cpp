// Step 2: step 1 without its last flag. It is wrong on purpose.

#include "product.h"

struct MissingFlag final : Product {
  void run(Core& core) const override {
    Tile<L1> a_l1(core, "a_l1", DType::fp16, {kTileM, kTileK});
    Tile<L1> b_l1(core, "b_l1", DType::fp16, {kTileK, kTileN});
    Tile<L0A> a_l0(core, "a_l0", DType::fp16, {kTileM, kTileK});
    Tile<L0B> b_l0(core, "b_l0", DType::fp16, {kTileK, kTileN});
    Tile<L0C> sum(core, "sum", DType::fp32, {kTileM, kTileN});

    for (const auto [rows, cols] : tiles) {
      for (const Span ks : Cuts(k, kTileK)) {
        load(a_l1, a.block(rows, ks));
        load(b_l1, b.block(ks, cols));
        core.sync({Pipe::MTE2, Pipe::MTE1});  // L1 is full
        load(a_l0, a_l1);
        load(b_l0, b_l1);
        core.sync({Pipe::MTE1, Pipe::M});  // L0A and L0B are full
        mmad(sum, a_l0, b_l0, {.accumulate = ks.begin > 0});
        core.sync({Pipe::M, Pipe::MTE2});  // all four may be overwritten
      }
      core.sync({Pipe::M, Pipe::FIX});  // the sum is complete
      store(c.block(rows, cols), sum);
    }
  }
};

CUBESIM_KERNEL(MissingFlag, "missing_flag", "c = a * b, with a race");
