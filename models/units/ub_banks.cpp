#include "cubesim/models/units/ub_banks.h"

#include <bit>

namespace cubesim::model {
namespace {

constexpr int kMaxGroups = 32;
constexpr int kMaxBanks = 4;

class Banks {
 public:
  explicit Banks(const Chip& chip)
      : shape_(chip.vector.banks),
        bank_shift_(
            std::countr_zero(static_cast<std::uint64_t>(shape_.interleave_bytes / kBlockBytes))) {}

  Index turns(std::span<const BlockStream> reads, std::span<const BlockStream> writes,
              Index repeat) const {
    std::array<std::array<std::uint8_t, kMaxBanks>, kMaxGroups> at_bank{};
    std::array<std::uint8_t, kMaxGroups> read{};
    std::array<std::uint8_t, kMaxGroups> written{};
    int most = 1;
    const auto count = [&](const BlockStream& stream, Index step, auto& at_group) {
      for (Index i = 0, block = stream.first + step * stream.repeat_stride; i < stream.count;
           ++i, block += stream.stride) {
        const Index group = block & (shape_.groups - 1);
        auto bank = static_cast<std::uint32_t>(block >> bank_shift_);
        if (bank >= shape_.per_group) bank %= static_cast<std::uint32_t>(shape_.per_group);
        most = std::max<int>(most, ++at_bank[group][bank]);
        ++at_group[group];
      }
    };
    for (const BlockStream& stream : reads) {
      // Two sources that are the same blocks are read once.
      const bool repeated = &stream != &reads.front() && stream.first == reads.front().first &&
                            stream.stride == reads.front().stride &&
                            stream.repeat_stride == reads.front().repeat_stride;
      if (!repeated) count(stream, repeat, read);
    }
    for (const BlockStream& stream : writes) count(stream, repeat - 1, written);
    // A group has two ports, of which one can write and `reads_per_group` can read.
    const int read_shift = shape_.reads_per_group == 2 ? 1 : 0;
    for (int group = 0; group < kMaxGroups; ++group) {
      most = std::max({most, int{written[group]}, (read[group] + read_shift) >> read_shift,
                       (read[group] + written[group] + 1) >> 1});
    }
    return most;
  }

 private:
  const Chip::Banks& shape_;
  int bank_shift_;
};

}  // namespace

double cycles_at_banks(const Chip& chip, std::span<const BlockStream> reads,
                       std::span<const BlockStream> writes, Index repeats, double alone) {
  // The pattern comes round again once every stream has moved on by a whole row of banks.
  Index strides = 2 * chip.vector.banks.groups;
  for (const BlockStream& stream : reads) strides |= stream.repeat_stride;
  for (const BlockStream& stream : writes) strides |= stream.repeat_stride;
  const Index period = std::min(repeats, 2 * chip.vector.banks.groups / (strides & -strides));
  const Banks banks(chip);
  double cycles = 0;
  for (Index repeat = 1; repeat <= period; ++repeat) {
    cycles += std::max(alone, static_cast<double>(banks.turns(reads, writes, repeat)));
  }
  return cycles * static_cast<double>(repeats) / static_cast<double>(period);
}

}  // namespace cubesim::model
