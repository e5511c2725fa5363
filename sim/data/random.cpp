#include "cubesim/sim/data/random.h"

#include <cstring>

#include "cubesim/sim/data/convert.h"

namespace cubesim {
namespace {

// SplitMix64 (Steele, Lea and Flood): any element of the stream can be had directly.
std::uint64_t splitmix(std::uint64_t state, std::uint64_t position) {
  std::uint64_t z = state + (position + 1) * 0x9E3779B97F4A7C15;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
  return z ^ (z >> 31);
}

// The integers that a dtype's values are made from. fp32 gets more bits than HF32 keeps.
DType raw_dtype(DType dtype) {
  if (dtype == DType::fp32) return DType::int32;
  return size_of(dtype) == 1 || dtype == DType::u64 ? dtype : DType::int16;
}

}  // namespace

void fill_random(Tensor& tensor, std::uint64_t seed, std::string_view name) {
  std::uint64_t state = splitmix(seed, 0);
  for (const char letter : name) state = splitmix(state, static_cast<unsigned char>(letter));

  const DType dtype = tensor.spec().dtype();
  const DType raw = raw_dtype(dtype);
  const float scale = !is_float(dtype) ? 1 : raw == DType::int32 ? 0x1p-31F : 0x1p-15F;
  constexpr Index kChunk = 1 << 15;
  const Index width = std::min(tensor.cols(), kChunk);
  const Index height = std::min(tensor.rows(), kChunk / width);
  std::vector<std::uint64_t> words(height * width);
  std::vector<float> values(words.size());
  std::uint64_t position = 0;
  for (const Span rows : Cuts(tensor.rows(), height)) {
    for (const Span cols : Cuts(tensor.cols(), width)) {
      const Index count = rows.size * cols.size;
      const Index word_count = ceil_div(count * size_of(raw), 8);
      for (Index i = 0; i < word_count; ++i) words[i] = splitmix(state, position++);
      if (raw != dtype) {
        widen(values.data(), words.data(), raw, count);
        for (float& value : values) value *= scale;
        narrow(words.data(), dtype, values.data(), count);
      }
      tensor.write(rows, cols, words.data());
    }
  }
}

}  // namespace cubesim
