#include "cubesim/sim/data/tensor_file.h"

#include "cubesim/sim/data/npy_header.h"
#include "cubesim/sim/support/error.h"
#include "cubesim/sim/support/input_file.h"
#include "cubesim/sim/support/output_file.h"
#include "cubesim/sim/support/text.h"

namespace cubesim {
namespace {

void write_bytes(OutputFile& file, const std::byte* data, Index bytes) {
  file.write({reinterpret_cast<const char*>(data), static_cast<std::size_t>(bytes)});
}

void read_npy(InputFile& file, Tensor& tensor) {
  const TensorSpec& spec = tensor.spec();
  const NpyHeader header = read_npy_header(file);
  const LayoutKind stored = header.fortran_order ? LayoutKind::column : LayoutKind::row;
  if (spec.format.layout == stored && (!header.fortran_order || spec.batch() == 1)) {
    return file.read(tensor.data(), tensor.bytes());
  }
  const Pages array(file.remaining(), Pages::Use::dense);
  file.read(array.data(), file.remaining());
  tensor.assign(ArrayView(array.data(), header.dtype, header.shape, header.fortran_order));
}

void write_npy(OutputFile& file, const Tensor& tensor) {
  const TensorSpec& spec = tensor.spec();
  file.write(format_npy_header({spec.dtype(), spec.shape, false}));
  if (spec.format.layout == LayoutKind::row)
    return write_bytes(file, tensor.data(), tensor.bytes());
  const Index row_bytes = tensor.cols() * size_of(spec.dtype());
  const Cuts bands(tensor.rows(), std::max<Index>(kFractalRows, (1 << 18) / row_bytes));
  std::vector<std::byte> band(bands[0].size * row_bytes);
  for (const Span rows : bands) {
    tensor.read(rows, {0, tensor.cols()}, band.data());
    write_bytes(file, band.data(), rows.size * row_bytes);
  }
}

}  // namespace

bool is_npy_path(const std::string& path) {
  const std::string lower = lowercase(path);
  if (!lower.ends_with(".npy") && !lower.ends_with(".bin")) {
    refuse("{}: a tensor file ends in .npy (the logical array) or .bin (the bytes in GM)", path);
  }
  return lower.ends_with(".npy");
}

std::optional<ArrayInfo> peek_tensor_file(const std::string& path) {
  const bool is_npy = is_npy_path(path);
  InputFile file(path);
  if (!is_npy) return std::nullopt;
  NpyHeader header = read_npy_header(file);
  return ArrayInfo{header.dtype, std::move(header.shape)};
}

void check_tensor_file(const std::string& path, const TensorSpec& spec) {
  if (const auto array = peek_tensor_file(path)) {
    if (array->dtype == spec.dtype() && array->shape == spec.shape) return;
    refuse("{} holds {} {}, but {} {} is needed", path, name(array->dtype), to_string(array->shape),
           name(spec.dtype()), to_string(spec.shape));
  }
  const Index bytes = InputFile(path).remaining();
  if (bytes != spec.bytes()) {
    refuse("{} has {} bytes, but {} {} takes {}", path, bytes, to_string(spec.format),
           to_string(spec.shape), spec.bytes());
  }
}

void read_tensor_file(const std::string& path, Tensor& tensor) {
  check_tensor_file(path, tensor.spec());
  InputFile file(path);
  if (is_npy_path(path)) return read_npy(file, tensor);
  file.read(tensor.data(), tensor.bytes());
}

void write_tensor_file(OutputFile& file, const Tensor& tensor) {
  if (is_npy_path(file.path())) return write_npy(file, tensor);
  write_bytes(file, tensor.data(), tensor.bytes());
}

}  // namespace cubesim
