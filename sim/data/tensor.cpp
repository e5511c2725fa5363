#include "cubesim/sim/data/tensor.h"

#include <fmt/format.h>

#include <cstring>
#include <functional>
#include <numeric>
#include <span>

#include "cubesim/sim/data/convert.h"
#include "cubesim/sim/data/copy.h"
#include "cubesim/sim/support/error.h"

namespace cubesim {

std::string to_string(const Extents& extents) {
  return fmt::format("[{}]", fmt::join(extents, ", "));
}

Shape TensorSpec::matrix() const {
  return {shape.size() < 2 ? 1 : shape[shape.size() - 2], shape.empty() ? 1 : shape.back()};
}

Index TensorSpec::batch() const {
  if (shape.size() <= 2) return 1;
  return std::accumulate(shape.begin(), shape.end() - 2, Index{1}, std::multiplies{});
}

Index TensorSpec::bytes() const {
  constexpr double kMaxBytes = 0x1p50;
  auto estimate = static_cast<double>(size_of(dtype()));
  const bool is_empty_batch = shape.size() == 3 && shape[0] == 0;
  for (const Index extent : std::span(shape).subspan(is_empty_batch ? 1 : 0)) {
    if (extent < 1) refuse("the shape {} has an empty axis", to_string(shape));
    estimate *= static_cast<double>(extent);
  }
  if (estimate <= kMaxBytes) {
    const Layout padded = layout();
    estimate = static_cast<double>(batch() * size_of(dtype())) *
               static_cast<double>(padded.rows.padded()) *
               static_cast<double>(padded.cols.padded());
  }
  if (estimate > kMaxBytes) refuse("a tensor of shape {} is larger than 1 PiB", to_string(shape));
  return static_cast<Index>(estimate);
}

std::string TensorSpec::index_of(Index row, Index col) const {
  Extents index(shape.size(), col);
  for (auto axis = std::ssize(shape) - 2; axis >= 0; row /= shape[axis--])
    index[axis] = row % shape[axis];
  return to_string(index);
}

ArrayView::ArrayView(const void* data, DType dtype, Extents shape, bool fortran_order)
    : data(static_cast<const std::byte*>(data)),
      dtype(dtype),
      shape(std::move(shape)),
      strides(this->shape.size()) {
  Index stride = size_of(dtype);
  for (std::size_t i = 0; i < strides.size(); ++i) {
    const std::size_t axis = fortran_order ? i : strides.size() - 1 - i;
    strides[axis] = std::exchange(stride, stride * this->shape[axis]);
  }
}

Tensor::Tensor(TensorSpec spec)
    : spec_(std::move(spec)),
      bytes_(spec_.bytes()),
      batch_(spec_.batch()),
      layout_(spec_.layout()),
      memory_(bytes_, Pages::Use::dense) {}

Shape Tensor::strides() const {
  const Index size = size_of(spec_.dtype());
  return {layout_.rows.inner * size, layout_.cols.inner * size};
}

const std::byte* Tensor::address(Index row, Index col) const {
  if (row < 0 || row >= rows() || col < 0 || col >= cols()) {
    refuse("({}, {}) is outside a tensor of shape {}", row, col, to_string(spec_.shape));
  }
  const Index height = layout_.rows.extent;
  const Index matrix = row < height ? 0 : row / height * layout_.elements();
  return data() + (matrix + layout_.offset(row % height, col)) * size_of(spec_.dtype());
}

// Visits the pieces of a block in which both strides are constant.
template <class Visit>
void Tensor::for_each_rectangle(Span rows, Span cols, Visit visit) const {
  if (rows.size <= 0 || cols.size <= 0) return;
  address(rows.end() - 1, cols.end() - 1);
  const Index height = layout_.rows.extent;
  constexpr Index kCachedRows = 256;
  for (Index row = rows.begin, count = 0; row < rows.end(); row += count) {
    count = std::min(
        {layout_.rows.run(row % height), height - row % height, rows.end() - row, kCachedRows});
    layout_.cols.for_each_run(cols, [&](Span run) {
      visit(address(row, run.begin) - data(), Shape{row - rows.begin, run.begin - cols.begin},
            Shape{count, run.size});
    });
  }
}

void Tensor::write(Span rows, Span cols, const std::byte* src, Shape src_strides) {
  for_each_rectangle(rows, cols, [&](Index offset, Shape at, Shape shape) {
    copy_strided(data() + offset, strides(),
                 src + at.rows * src_strides.rows + at.cols * src_strides.cols, src_strides, shape,
                 size_of(spec_.dtype()));
  });
}

void Tensor::write(Span rows, Span cols, const void* src) {
  const Index size = size_of(spec_.dtype());
  write(rows, cols, static_cast<const std::byte*>(src), {cols.size * size, size});
}

void Tensor::read(Span rows, Span cols, void* dst) const {
  const Index size = size_of(spec_.dtype());
  for_each_rectangle(rows, cols, [&](Index offset, Shape at, Shape shape) {
    copy_strided(static_cast<std::byte*>(dst) + (at.rows * cols.size + at.cols) * size,
                 {cols.size * size, size}, data() + offset, strides(), shape, size);
  });
}

void Tensor::read_values(Span rows, Span cols, double* dst) const {
  const DType dtype = spec_.dtype();
  const Cuts bands(rows, std::clamp<Index>((1 << 16) / std::max<Index>(cols.size, 1), 1, 64));
  std::vector<std::int32_t> stored(bands[0].size * cols.size * ceil_div(size_of(dtype), 4));
  std::vector<float> wide(stored.size());
  for (const Span band : bands) {
    const Index count = band.size * cols.size;
    read(band, cols, stored.data());
    if (dtype == DType::int32) {
      dst = std::copy_n(stored.data(), count, dst);
    } else {
      widen(wide.data(), stored.data(), dtype, count);
      dst = std::copy_n(wide.data(), count, dst);
    }
  }
}

double Tensor::at(Index row, Index col) const { return value_of(spec_.dtype(), address(row, col)); }

void ArrayView::check(const TensorSpec& spec) const {
  if (dtype == spec.dtype() && shape == spec.shape) return;
  refuse("the array is {} {}, but {} {} is needed", name(dtype), to_string(shape),
         name(spec.dtype()), to_string(spec.shape));
}

void Tensor::assign(const ArrayView& array) {
  array.check(spec_);
  const auto rank = static_cast<Index>(array.shape.size());
  const Shape strides{rank < 2 ? 0 : array.strides[rank - 2], rank < 1 ? 0 : array.strides.back()};
  for (Index matrix = 0; matrix < batch_; ++matrix) {
    const std::byte* src = array.data;
    for (Index axis = rank - 3, rest = matrix; axis >= 0; rest /= array.shape[axis--]) {
      src += rest % array.shape[axis] * array.strides[axis];
    }
    write({matrix * layout_.rows.extent, layout_.rows.extent}, {0, cols()}, src, strides);
  }
}

void Tensor::assign(const std::vector<float>& values) {
  const Index count = rows() * cols();
  if (std::ssize(values) != count) {
    refuse("{} values were given for a tensor of shape {}", values.size(), to_string(spec_.shape));
  }
  std::vector<std::byte> stored(count * size_of(spec_.dtype()));
  narrow(stored.data(), spec_.dtype(), values.data(), count);
  write({0, rows()}, {0, cols()}, stored.data());
}

std::vector<float> Tensor::values() const {
  const Index count = rows() * cols();
  std::vector<std::byte> stored(count * size_of(spec_.dtype()));
  read({0, rows()}, {0, cols()}, stored.data());
  std::vector<float> values(count);
  widen(values.data(), stored.data(), spec_.dtype(), count);
  return values;
}

void Tensor::poison() {
  const Index size = size_of(spec_.dtype());
  if (bytes_ == rows() * cols() * size) {
    std::fill_n(data(), bytes_, std::byte{0xFF});
    return;
  }
  const std::vector<std::byte> line(std::max(layout_.rows.extent, cols()) * size, std::byte{0xFF});
  const Shape repeat = is_column_major(layout_.kind) ? Shape{size, 0} : Shape{0, size};
  for (const Span matrix : Cuts(rows(), layout_.rows.extent)) {
    write(matrix, {0, cols()}, line.data(), repeat);
  }
}

}  // namespace cubesim
