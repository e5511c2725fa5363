#include "cubesim/sim/check/shadow.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

namespace cubesim {
namespace {

using Word = std::uint64_t;
constexpr Word kAll = ~Word{0};
constexpr Word kLowBits = 0x0101'0101'0101'0101;

bool test(const std::vector<Word>& bits, Index i) { return (bits[i >> 6] >> (i & 63) & 1) != 0; }

// Calls visit(first index of the word, mask) for each 64-bit word that [begin, end) touches.
template <class Visit>
void for_each_word(Index begin, Index end, Visit visit) {
  for (Index base = begin & ~Index{63}; base < end; base += 64) {
    const Word from = begin > base ? kAll << (begin - base) : kAll;
    visit(base, end < base + 64 ? from & ~(kAll << (end - base)) : from);
  }
}

// Eight bits as eight bytes, and back; a byte stands for a 1 when it is not 0.
Word spread(Word bits) { return (bits & 0xFF) * kLowBits & 0x8040'2010'0804'0201; }
Word gather(Word bytes) {
  const Word nonzero = (((bytes & 0x7F * kLowBits) + 0x7F * kLowBits) | bytes) >> 7 & kLowBits;
  return nonzero * 0x0102'0408'1020'4080 >> 56;
}

}  // namespace

void Shadow::reset(Index bytes) {
  if (bytes > capacity_) bits_ = {};
  capacity_ = bytes;
  full_.assign(ceil_div(bytes, 64 * kPageBytes), 0);
  mixed_ = full_;
  ++version_;
}

Word Shadow::word(Index address) const {
  const Index page = address >> kPageShift;
  if (test(mixed_, page)) return bits_.as<Word>()[address / kWordBytes];
  return test(full_, page) ? kAll : 0;
}

void Shadow::set_word(Index address, Word bits) {
  const Word old = word(address);
  if (old == bits) return;
  ++version_;
  if (bits_.data() == nullptr)
    bits_ = Pages(round_up(capacity_, kPageBytes) / 8, Pages::Use::sparse);
  constexpr Index kWords = kPageBytes / kWordBytes;
  const Index page = address >> kPageShift;
  Word* words = bits_.as<Word>() + page * kWords;
  if (!test(mixed_, page)) std::fill_n(words, kWords, old);
  words[address / kWordBytes % kWords] = bits;
  const bool full = std::all_of(words, words + kWords, [](Word each) { return each == kAll; });
  const Word bit = Word{1} << (page & 63);
  full_[page >> 6] = (full_[page >> 6] & ~bit) | (full ? bit : 0);
  mixed_[page >> 6] = (mixed_[page >> 6] & ~bit) | (full ? 0 : bit);
}

void Shadow::set_pages(Index first, Index end, bool defined) {
  for_each_word(first, end, [&](Index base, Word mask) {
    Word& full = full_[base >> 6];
    Word& mixed = mixed_[base >> 6];
    if (((mixed | (defined ? ~full : full)) & mask) != 0) ++version_;
    full = defined ? full | mask : full & ~mask;
    mixed &= ~mask;
  });
}

void Shadow::set(const Range& range, bool defined) {
  const auto set_bytes = [&](Index begin, Index end) {
    if (begin == end || (defined && test(full_, begin >> kPageShift))) return;
    for_each_word(begin, end, [&](Index base, Word mask) {
      set_word(base, defined ? word(base) | mask : word(base) & ~mask);
    });
  };
  range.for_each_run([&](Index begin, Index end) {
    const Index first_whole = std::min(round_up(begin, kPageBytes), end);
    const Index last_whole = std::max(end & -kPageBytes, first_whole);
    set_bytes(begin, first_whole);
    set_pages(first_whole >> kPageShift, last_whole >> kPageShift, defined);
    set_bytes(last_whole, end);
  });
}

bool Shadow::runs_defined(const Range& range) const {
  for (Index i = 0; i < range.count; ++i) {
    const Index begin = range.begin + i * range.stride;
    if (first_undefined(begin, begin + range.run)) return false;
  }
  return true;
}

std::optional<Range> Shadow::first_undefined(Index begin, Index end) const {
  const auto next = [&](Index at, bool defined) {
    while (at < end) {
      const Index page = at >> kPageShift;
      if (!test(mixed_, page) && test(full_, page) != defined) {
        at = (page + 1) << kPageShift;
        continue;
      }
      const Word wanted = (defined ? word(at) : ~word(at)) >> (at & 63);
      if (wanted != 0) return std::min(at + std::countr_zero(wanted), end);
      at = (at | 63) + 1;
    }
    return end;
  };
  const Index first = next(begin, false);
  if (first == end) return std::nullopt;
  return Range::contiguous(first, next(first, true) - first);
}

void Shadow::expand(const Range& range, std::byte* image, Index origin) const {
  range.for_each_run([&](Index begin, Index end) {
    for (Index base = begin & -kWordBytes; base < end; base += kWordBytes) {
      const Word undefined = ~word(base);
      std::array<Word, 8> bytes{};
      if (undefined != 0) {
        for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = spread(undefined >> 8 * i);
      }
      std::memcpy(image + (base - origin), bytes.data(), kWordBytes);
    }
  });
}

void Shadow::compress(const Range& range, const std::byte* image, Index origin) {
  range.for_each_run([&](Index begin, Index end) {
    for_each_word(begin, end, [&](Index base, Word mask) {
      std::array<Word, 8> bytes{};
      std::memcpy(bytes.data(), image + (base - origin), kWordBytes);
      Word undefined = 0;
      if (bytes != std::array<Word, 8>{}) {
        for (std::size_t i = 0; i < bytes.size(); ++i) undefined |= gather(bytes[i]) << 8 * i;
      }
      set_word(base, (word(base) & ~mask) | (~undefined & mask));
    });
  });
}

void GmShadow::define_all() {
  all_defined_ = true;
  pending_.clear();
  shadow_.reset();
}

void GmShadow::define(const Range& range) {
  constexpr std::size_t kMaxPending = 1 << 18;
  if (all_defined_) return;
  pending_.push_back(range);
  if (pending_.size() == kMaxPending) get();
}

Shadow& GmShadow::get() {
  if (!shadow_) {
    shadow_.emplace().reset(bytes_);
    if (std::exchange(all_defined_, false)) shadow_->define(Range::contiguous(0, bytes_));
  }
  for (const Range& range : pending_) shadow_->define(range);
  pending_.clear();
  return *shadow_;
}

}  // namespace cubesim
