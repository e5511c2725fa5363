#include "cubesim/kernels/sparse/product_pipeline.h"

namespace cubesim::sparse {
namespace {

void push_zeros(Ring<L1>& ring, Shape shape) {
  TileView<L1>& tile = ring.acquire();
  fill(tile, 0);
  tile.holds(shape);
  ring.publish();
}

}  // namespace

ProductPipeline::ProductPipeline(Core& core, const ProductTile& tile)
    : tile_(tile),
      a_(core, "a_l1", tile.l1_stages, tile.dtype, {tile.m, tile.k}),
      b_(core, "b_l1", tile.l1_stages, tile.dtype, {tile.k, tile.n}),
      multiplier_(core, tile.dtype, tile.result()),
      sums_(core, "c_l0", tile.l0c_stages, accumulator_for(tile.dtype), tile.result()) {}

void ProductPipeline::add(const Global& a, const Global& b) {
  for (const Span ks : Cuts(a.shape().cols, tile_.k)) {
    begin_step();
    a_.push(a.block(ks));
    b_.push(b.block(ks, {0, b.shape().cols}));
  }
}

void ProductPipeline::store_to(const Global& result) {
  if (!sum_is_open()) {  // Not every chip can copy L1 to GM, so zeros are a product too.
    begin_step();
    push_zeros(a_, {result.shape().rows, 1});
    push_zeros(b_, {1, result.shape().cols});
  }
  steps_.back().result = result;
}

void ProductPipeline::finish() {
  while (!steps_.empty()) multiply_oldest();
}

void ProductPipeline::begin_step() {
  const bool starts_sum = !sum_is_open();
  if (!a_.has_room()) multiply_oldest();
  steps_.push_back({starts_sum});
}

void ProductPipeline::multiply_oldest() {
  const Step& step = steps_.front();
  if (step.starts_sum) sum_ = &sums_.acquire();
  const TileView<L1>& a = a_.front();
  multiplier_.multiply(*sum_, a, b_.front(), !step.starts_sum);
  a_.pop();
  b_.pop();
  if (step.ends_sum()) {
    sums_.publish();
    if (step.result) {
      store(*step.result, sums_.front());
    } else {
      step.channel->send(sums_.front());
    }
    sums_.pop();
  }
  steps_.pop_front();
}

}  // namespace cubesim::sparse
