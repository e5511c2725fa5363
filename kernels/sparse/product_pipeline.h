#pragma once

#include <deque>

#include "cubesim/kernels/multiplier.h"

namespace cubesim::sparse {

struct ProductTile {
  Shape result() const { return {m, n}; }

  DType dtype = DType::fp16;
  Index m = 0;
  Index n = 0;
  Index k = 0;
  Index l1_stages = 1;
  Index l0c_stages = 1;
};

/// Sums of products on one cube core: GM -> L1 -> L0A and L0B -> cube -> L0C -> GM. The caller
/// names the operands in order, and the cube follows as many loads behind as L1 has stages.
class ProductPipeline {
 public:
  ProductPipeline(Core& core, const ProductTile& tile);

  /// Adds a * b to the current sum. They may be of any depth.
  void add(const Global& a, const Global& b);
  /// Ends the sum, which goes to `result`. With no product it is zeros.
  void store_to(const Global& result);
  /// Ends it too, and sends it to the vector cores.
  void send_to(ToVectors& channel) { steps_.back().channel = &channel; }
  /// Does all that is still to do.
  void finish();

 private:
  struct Step {
    bool ends_sum() const { return result || channel != nullptr; }

    bool starts_sum;
    std::optional<Global> result{};
    ToVectors* channel = nullptr;
  };
  bool sum_is_open() const { return !steps_.empty() && !steps_.back().ends_sum(); }
  void begin_step();
  void multiply_oldest();

  ProductTile tile_;
  Ring<L1> a_;
  Ring<L1> b_;
  Multiplier multiplier_;
  Ring<L0C> sums_;
  TileView<L0C>* sum_ = nullptr;
  std::deque<Step> steps_;  // loaded, and not yet multiplied
};

}  // namespace cubesim::sparse
