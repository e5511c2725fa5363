#include <fmt/format.h>

#include "cubesim/sim/api/tile.h"

namespace cubesim {
namespace {

// Where an element lies, in bytes from the tile's start.
Index offset_in(const TileState& tile, const Chip& chip, Index row, Index col) {
  const Index size = size_of(tile.dtype);
  const Index width = c0(tile.dtype);
  switch (tile.address.space) {
    case L0A: {
      const Mmad packed{.dtype = tile.dtype,
                        .m = tile.shape.rows,
                        .k = tile.shape.cols,
                        .k_padded_to_16 = tile.k_padded_to_16,
                        .disable_gemv = true};
      return packed.a_offset(chip, row, col / width) + col % width * size;
    }
    case L0B: return Mmad{.n = tile.shape.cols}.b_offset(col, row / width) + row % width * size;
    case L0C:
      return (col / kFractalRows * tile.pitch + row) * kSumRowBytes + col % kFractalRows * size;
    case L1:
      if (tile.transposed) std::swap(row, col);
      return (col / width * tile.pitch + row) * kBlockBytes + col % width * size;
    default: return row * tile.pitch * kBlockBytes + col * size;
  }
}

std::string format_element(const std::byte* element, DType dtype) {
  if (dtype == DType::u64)
    return fmt::format("{:#x}", *reinterpret_cast<const std::uint64_t*>(element));
  return fmt::format("{:.{}g}", value_of(dtype, element), is_float(dtype) ? 6 : 10);
}

}  // namespace

void print_tile(const TileState& tile, Pipe writer, Where where) {
  Core& core = *tile.core;
  std::string heading =
      fmt::format("{}:{}: '{}' in block {}: {} {} x {} at {} {:#x}", where.file, where.line,
                  core.buffers().names()[tile.address.region], core.block(), name(tile.dtype),
                  tile.shape.rows, tile.shape.cols, name(tile.address.space), tile.address.offset);
  core.machine().observe(
      writer, tile.address.space,
      [tile, &chip = core.chip(), text = std::move(heading)](const std::byte* buffer) mutable {
        if (buffer == nullptr) text += " (no values: only timing is simulated)";
        for (Index row = 0; buffer != nullptr && row < tile.shape.rows; ++row) {
          text += '\n';
          for (Index col = 0; col < tile.shape.cols; ++col) {
            const std::byte* element =
                buffer + tile.address.offset + offset_in(tile, chip, row, col);
            text += fmt::format(" {:>9}", format_element(element, tile.dtype));
          }
        }
        fmt::print(stderr, "{}\n", text);
      });
}

}  // namespace cubesim
