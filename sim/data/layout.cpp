#include "cubesim/sim/data/layout.h"

#include "cubesim/sim/support/error.h"
#include "cubesim/sim/support/text.h"

namespace cubesim {
namespace {

constexpr std::array<std::string_view, 8> kNames{
    "row", "column", "zN", "nZ", "zZ", "nN", "padding_row_major", "padding_column_major"};
constexpr std::array<std::string_view, 8> kLongNames{
    "rowmajor", "columnmajor", "zN", "nZ", "zZ", "nN", "paddingrowmajor", "paddingcolumnmajor"};
constexpr Index kMaxBlockExtent = 1 << 20;

Shape parse_block(std::string_view text) {
  const std::string lower = lowercase(text);
  const auto extents = split(lower, 'x');
  if (extents.size() != 2) refuse("the block '{}' is not ROWSxCOLS", text);
  const Shape block{parse_integer(extents[0]), parse_integer(extents[1])};
  if (std::min(block.rows, block.cols) < 1 || std::max(block.rows, block.cols) > kMaxBlockExtent) {
    refuse("the block '{}' must have 1 to {} rows and columns", text, kMaxBlockExtent);
  }
  return block;
}

}  // namespace

std::string_view name(LayoutKind kind) { return kNames[static_cast<std::size_t>(kind)]; }

LayoutKind parse_layout(std::string_view text) {
  const std::string lower = lowercase(text);
  for (std::size_t i = 0; i < kNames.size(); ++i) {
    if (text == kNames[i] || lower == kNames[i] || lower == kLongNames[i]) {
      return static_cast<LayoutKind>(i);
    }
  }
  if (lower == "nz" || lower == "zn") {
    refuse("the layout '{}' is ambiguous: write zN (the vendor's NZ) or nZ (the vendor's ZN)",
           text);
  }
  refuse("unknown layout '{}'; {}", text, suggest(text, {kNames.begin(), kNames.end()}));
}

Format parse_format(std::string_view text) {
  const auto parts = split(text, ':');
  if (parts.size() < 2 || parts.size() > 3) {
    refuse("'{}' is not dtype:layout, such as fp16:row", text);
  }
  Format format{parse_dtype(parts[0]), parse_layout(parts[1])};
  if (parts.size() == 3) {
    if (!is_padding(format.layout)) refuse("'{}': only the padding layouts take a block", text);
    format.block = parse_block(parts[2]);
  }
  return format;
}

std::string to_string(const Format& format) {
  std::string text = fmt::format("{}:{}", name(format.dtype), name(format.layout));
  if (format.block != Shape{}) text += fmt::format(":{}x{}", format.block.rows, format.block.cols);
  return text;
}

Layout::Layout(const Format& format, Shape shape) : kind(format.layout) {
  if (is_column_major(kind)) {
    const Format mirror{format.dtype, cubesim::transposed(kind), format.block.transposed()};
    *this = Layout(mirror, shape.transposed()).transposed();
    return;
  }
  Shape block = shape;
  if (is_fractal(kind)) block = {kFractalRows, c0(format.dtype)};
  if (is_padding(kind)) block = format.block == Shape{} ? Shape{16, 16} : format.block;
  const Index area = block.rows * block.cols;
  rows = {shape.rows, block.rows, block.cols, area};
  cols = {shape.cols, block.cols, 1, area};
  if (kind == LayoutKind::zN) {
    cols.outer = rows.padded() * block.cols;
  } else {
    rows.outer = cols.padded() * block.rows;
  }
}

Layout Layout::transposed() const {
  Layout result = *this;
  result.kind = cubesim::transposed(kind);
  std::swap(result.rows, result.cols);
  return result;
}

}  // namespace cubesim
