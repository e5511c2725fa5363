#include "cubesim/sim/api/tile.h"

#include "cubesim/sim/api/tile_rules.h"

namespace cubesim {
namespace {

void check_capacity(std::string_view name, const Capacity& capacity, Where where) {
  constexpr Index kMaxExtent = 1 << 26;
  const Shape shape = capacity.shape;
  if (std::min(shape.rows, shape.cols) < 1 || std::max(shape.rows, shape.cols) > kMaxExtent) {
    refuse("{}:{}: the tile '{}' is {} x {}, but its extents must be from 1 to {}", where.file,
           where.line, name, shape.rows, shape.cols, kMaxExtent);
  }
}

void report_overlap(Core& core, std::string_view name, const Address& address, Index bytes,
                    Where where) {
  const BufferMap::Placement* other = core.buffers().neighbour_under(address, bytes);
  if (other == nullptr) return;
  const std::string& other_name = core.buffers().names()[other->address.region];
  Diagnostic overlap(Diagnostic::Kind::tile_overlap, {where},
                     fmt::format("the tile '{}' at {} [{:#x}, {:#x}) overlaps '{}'", name,
                                 cubesim::name(address.space), address.offset,
                                 address.offset + bytes, other_name));
  overlap.notes.emplace_back(
      other->where, fmt::format("'{}' holds [{:#x}, {:#x}) and is still in scope", other_name,
                                other->address.offset, other->address.offset + other->bytes));
  overlap.fix = "move it, end the other's scope first, or ask for the other's alias()";
  core.machine().report(std::move(overlap));
}

bool is_inside(Span span, Index extent) {
  return span.begin >= 0 && span.size >= 0 && span.end() <= extent;
}

}  // namespace

Index Capacity::bytes(Space space, DType dtype) const {
  const Index size = size_of(dtype);
  if (is_line || space == UB || space == BT || space == FB) {
    // A line in L1 is read in the units of the bias and fixpipe buffers.
    return shape.rows *
           (round_up(shape.cols * size, space == L1 ? kAlignment[FB] : kAlignment[space]) +
            skew * kBlockBytes);
  }
  return round_up(shape.rows, cube_granule(dtype)) * round_up(shape.cols, cube_granule(dtype)) *
         size;
}

TileState place_tile(Core& core, Space space, std::string_view name, DType dtype, Capacity capacity,
                     std::optional<Index> offset, Where where) {
  check_capacity(name, capacity, where);
  // A core can name a peer's L1 or UB, by placing the same tiles there as the peer does.
  const bool is_peers = core.mix() == CoreMix::both && (space == L1 || space == UB);
  if (space == GM || (owner(space) != core.kind() && !is_peers)) {
    core.fail(fmt::format("a {} core has no buffer {} for the tile '{}'",
                          cubesim::name(core.kind()), cubesim::name(space), name),
              where);
  }
  const Index bytes = capacity.bytes(space, dtype);
  if (offset) report_overlap(core, name, {space, *offset}, bytes, where);
  return {&core, core.buffers().place(space, name, bytes, offset, where), dtype, capacity};
}

TileState alias_tile(const TileState& tile, std::string_view name, DType dtype, Capacity capacity,
                     Where where) {
  check_capacity(name, capacity, where);
  const Space space = tile.address.space;
  const Index available = tile.capacity.bytes(space, tile.dtype);
  if (capacity.bytes(space, dtype) > available) {
    refuse("{}:{}: the alias '{}' needs {} B, and its tile has {} B", where.file, where.line, name,
           capacity.bytes(space, dtype), available);
  }
  return {tile.core,
          {space, tile.address.offset, tile.core->buffers().region_for(name)},
          dtype,
          capacity};
}

void TileState::holds(Shape extent, Where where) {
  take_shape(*this, extent, where);
  transposed = per_row = false;
  if (address.space != UB) {
    pitch = capacity.is_line ? 1 : round_up(std::max<Index>(extent.rows, 1), cube_granule(dtype));
  } else if (!is_view) {
    pitch = std::max<Index>(blocks_for(extent.cols, dtype), 1) + capacity.skew;
  }
}

TileState TileState::part(Span rows, Span cols, Where where) const {
  const Shape whole = address.space == L0C ? capacity.shape : shape;
  if (!is_inside(rows, whole.rows) || !is_inside(cols, whole.cols)) {
    core->fail(
        fmt::format("rows [{}, {}) and columns [{}, {}) are not inside the {} x {} that '{}' holds",
                    rows.begin, rows.end(), cols.begin, cols.end(), whole.rows, whole.cols,
                    core->buffers().names()[address.region]),
        where);
  }
  TileState result = *this;
  result.is_view = true;
  result.capacity.shape = result.shape = {rows.size, cols.size};
  if (transposed) std::swap(rows, cols);
  const Index width = address.space == L0C ? kFractalRows : c0(dtype);
  if ((cols.begin & (width - 1)) != 0) {
    core->fail(fmt::format("a view of '{}' starts at {} {}, but must start at a multiple of {}",
                           core->buffers().names()[address.region], transposed ? "row" : "column",
                           cols.begin, width),
               where);
  }
  const Index bytes_before = cols.begin * size_of(dtype);
  if (address.space == L0C) {
    result.address.offset += bytes_before * round_up(whole.rows, kFractalRows);
    result.shape = {};
  } else if (address.space == UB) {
    result.address.offset += rows.begin * pitch * kBlockBytes + bytes_before;
  } else {
    result.address.offset += bytes_before * pitch + rows.begin * kBlockBytes;
  }
  return result;
}

}  // namespace cubesim
