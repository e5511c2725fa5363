#include "cubesim/sim/data/npy_header.h"

#include <fmt/format.h>

#include "cubesim/sim/support/error.h"
#include "cubesim/sim/support/input_file.h"
#include "cubesim/sim/support/text.h"

namespace cubesim {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr Index kMaxHeaderBytes = 1 << 16;

// The text of a value in the header's Python dictionary, without its quotes or brackets.
std::string_view value_of(std::string_view dictionary, std::string_view key) {
  const std::size_t colon = dictionary.find(':', dictionary.find(key));
  if (colon == std::string_view::npos) refuse("its header has no '{}'", key);
  std::string_view value = trim(dictionary.substr(colon + 1));
  if (value.starts_with('[')) refuse("it holds records, not numbers");
  const bool enclosed = value.find_first_of("('\"") == 0;
  if (enclosed) value.remove_prefix(1);
  return trim(value.substr(0, value.find_first_of(enclosed ? ")'\"" : ",}")));
}

NpyHeader parse_header(InputFile& file) {
  constexpr Index kPrefixBytes = 12;
  if (file.remaining() < kPrefixBytes || file.read_text(kMagic.size()) != kMagic) {
    refuse("it is not a NumPy .npy file");
  }
  const int version = static_cast<unsigned char>(file.read_text(2)[0]);
  if (version < 1 || version > 3) refuse("its .npy version {} is unknown", version);
  std::uint32_t length = 0;
  file.read(&length, version == 1 ? 2 : 4);
  if (length > std::min(file.remaining(), kMaxHeaderBytes)) refuse("its header is cut short");
  const std::string dictionary = file.read_text(length);

  NpyHeader header{parse_numpy_dtype(value_of(dictionary, "descr")),
                   {},
                   parse_boolean(value_of(dictionary, "fortran_order"))};
  for (const std::string_view extent : split(value_of(dictionary, "shape"), ',')) {
    if (!extent.empty()) header.shape.push_back(parse_integer(extent));
  }
  const Index bytes = TensorSpec{{header.dtype}, header.shape}.bytes();
  if (file.remaining() != bytes) {
    refuse("it is {}: {} {} takes {} bytes, and {} follow the header",
           file.remaining() < bytes ? "cut short" : "too long", name(header.dtype),
           to_string(header.shape), bytes, file.remaining());
  }
  return header;
}

}  // namespace

DType parse_numpy_dtype(std::string_view descriptor) {
  if (descriptor.starts_with('>')) {
    refuse("it is big-endian ('{}'); save array.astype('<{}')", descriptor, descriptor.substr(1));
  }
  const std::string_view code = descriptor.substr(descriptor.find_first_of("<|=") == 0 ? 1 : 0);
  if (code == "V2") return DType::bf16;  // how NumPy saves ml_dtypes.bfloat16
  if (code == "b1") return DType::u8;
  for (std::size_t i = 0; i < kDTypes.size(); ++i) {
    if (code == kDTypes[i].numpy) return static_cast<DType>(i);
  }
  const std::string_view known = code == "f8" ? " (float64)" : code == "i8" ? " (int64)" : "";
  refuse("the chip has no dtype '{}'{}; convert it first, as with array.astype(numpy.{})",
         descriptor, known, code.starts_with('f') ? "float16" : "int8");
}

NpyHeader read_npy_header(InputFile& file) {
  try {
    return parse_header(file);
  } catch (const RequestError& error) {
    refuse("{}: {}", file.path(), error.what());
  }
}

std::string format_npy_header(const NpyHeader& header) {
  std::string text =
      fmt::format("{{'descr': '{}{}', 'fortran_order': {}, 'shape': ({}{}), }}",
                  size_of(header.dtype) == 1 ? '|' : '<', info(header.dtype).numpy,
                  header.fortran_order ? "True" : "False", fmt::join(header.shape, ", "),
                  header.shape.size() == 1 ? "," : "");
  constexpr Index kPrefixBytes = 10;
  constexpr Index kDataAlignment = 64;
  text.resize(round_up(kPrefixBytes + std::ssize(text) + 1, kDataAlignment) - kPrefixBytes, ' ');
  text.back() = '\n';
  const std::string version_and_length{1, 0, static_cast<char>(text.size() & 0xFF),
                                       static_cast<char>(text.size() >> 8)};
  return std::string(kMagic) + version_and_length + text;
}

}  // namespace cubesim
