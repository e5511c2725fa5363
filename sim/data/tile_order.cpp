#include "cubesim/sim/data/tile_order.h"

#include "cubesim/sim/support/error.h"
#include "cubesim/sim/support/text.h"

namespace cubesim {
namespace {

Index parse_count(std::string_view text, std::string_view what) {
  constexpr Index kMax = 1 << 20;
  const Index count = parse_integer(text);
  if (count < 1 || count > kMax) refuse("{} is {}, but must be from 1 to {}", what, count, kMax);
  return count;
}

Span block_of(Index tiles, Index blocks, Index block) {
  const Index size = ceil_div(tiles, blocks);
  return {block * size, std::clamp<Index>(tiles - block * size, 0, size)};
}

}  // namespace

TileIndex Swizzle::tile(Index task, Shape grid) const {
  if (direction == 1) {
    const TileIndex mirror = Swizzle{offset, 0}.tile(task, grid.transposed());
    return {mirror.matrix, mirror.col, mirror.row};
  }
  const Index tiles = grid.rows * grid.cols;
  const Index band = task % tiles / (offset * grid.cols);
  const Index place = task % tiles % (offset * grid.cols);
  const Index height = std::min(offset, grid.rows - band * offset);
  const Index col = place / height;
  return {task / tiles, band * offset + place % height, band % 2 == 0 ? col : grid.cols - 1 - col};
}

std::string to_string(const Swizzle& swizzle) {
  return fmt::format("swizzle{}x{}", swizzle.offset, swizzle.direction);
}

std::optional<Index> TileOrder::core_count() const {
  return kind == Kind::grid ? std::optional(cores.rows * cores.cols) : std::nullopt;
}

void TileOrder::check_cores(Index count) const {
  const Index needed = core_count().value_or(count);
  if (needed != count)
    refuse("the order {} is for {} cores, but cores is {}", to_string(*this), needed, count);
}

TileOrder parse_tile_order(std::string_view text) {
  const std::string lower = lowercase(text);
  const auto parts = split(lower, ':');
  TileOrder order{
      static_cast<TileOrder::Kind>(find_name("order", parts[0], {"linear", "swizzle", "grid"}))};
  if (order.kind == TileOrder::Kind::linear && parts.size() == 1) return order;
  if (order.kind == TileOrder::Kind::swizzle && parts.size() == 3) {
    order.swizzle = {parse_count(parts[1], "the swizzle's offset"), parse_integer(parts[2])};
    if (order.swizzle.direction != 0 && order.swizzle.direction != 1) {
      refuse("the swizzle's direction is {}, but must be 0 or 1", order.swizzle.direction);
    }
    return order;
  }
  const auto extents = split(parts.back(), 'x');
  if (order.kind == TileOrder::Kind::grid && parts.size() == 2 && extents.size() == 2) {
    order.cores = {parse_count(extents[0], "the grid's height"),
                   parse_count(extents[1], "the grid's width")};
    return order;
  }
  refuse("'{}' is not linear, swizzle:OFFSET:DIRECTION or grid:RxC", text);
}

std::string to_string(const TileOrder& order) {
  switch (order.kind) {
    case TileOrder::Kind::swizzle:
      return fmt::format("swizzle:{}:{}", order.swizzle.offset, order.swizzle.direction);
    case TileOrder::Kind::grid:
      return fmt::format("grid:{}x{}", order.cores.rows, order.cores.cols);
    default: return "linear";
  }
}

TileShare::TileShare(const TileOrder& order, Index matrices, Shape grid, Index core, Index cores)
    : order_(order),
      grid_(grid),
      core_(core),
      cores_(cores),
      size_(ceil_div(matrices * grid.rows * grid.cols - core, cores)) {
  if (order.kind != TileOrder::Kind::grid) return;
  rows_ = block_of(grid.rows, order.cores.rows, core % order.cores.rows);
  cols_ = block_of(grid.cols, order.cores.cols, core / order.cores.rows);
  size_ = matrices * rows_.size * cols_.size;
}

TileIndex TileShare::operator[](Index i) const {
  if (order_.kind == TileOrder::Kind::grid) {
    const Index column = i / rows_.size;
    return {column / cols_.size, rows_.begin + i % rows_.size, cols_.begin + column % cols_.size};
  }
  const Index task = core_ + i * cores_;
  if (order_.kind == TileOrder::Kind::swizzle) return order_.swizzle.tile(task, grid_);
  const Index row = task / grid_.cols;
  return {row / grid_.rows, row % grid_.rows, task % grid_.cols};
}

}  // namespace cubesim
