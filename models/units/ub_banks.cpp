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

double count_cycles(const Chip& chip, std::span<const BlockStream> reads,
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

// Loops ask the same question again and again.
struct Question {
  bool operator==(const Question&) const = default;
  std::array<BlockStream, 3> streams{};  // two reads and a write
  Chip::Banks banks{};
  Index repeats = 0;
  double alone = 0;
};

}  // namespace

double cycles_at_banks(const Chip& chip, std::span<const BlockStream> reads,
                       std::span<const BlockStream> writes, Index repeats, double alone) {
  if (reads.size() > 2 || writes.size() > 1)
    return count_cycles(chip, reads, writes, repeats, alone);
  Question question{.banks = chip.vector.banks, .repeats = repeats, .alone = alone};
  std::ranges::copy(reads, question.streams.begin());
  std::ranges::copy(writes, question.streams.begin() + 2);
  auto hash = static_cast<std::uint64_t>(repeats);
  for (const BlockStream& stream : question.streams)
    hash = (hash + stream.first + stream.count) * 0x9E3779B97F4A7C15;
  constexpr int kSlotBits = 9;
  thread_local std::vector<std::pair<Question, double>> answers(1 << kSlotBits);
  auto& [asked, answer] = answers[hash >> (64 - kSlotBits)];
  if (asked != question) {
    asked = question;
    answer = count_cycles(chip, reads, writes, repeats, alone);
  }
  return answer;
}

}  // namespace cubesim::model
