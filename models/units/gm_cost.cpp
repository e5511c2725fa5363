#include "cubesim/models/units/gm_cost.h"

#include <bit>

namespace cubesim::model {
namespace {

class RequestCounter {
 public:
  RequestCounter(const Chip& chip, const Chip::Path& path)
      : chip_(chip),
        cycles_per_byte_(1 / path.bytes_per_cycle),
        sector_(chip.l2.sector_bytes),
        largest_(chip.largest_request_bytes()) {}

  void add(const Range& range, bool writes) {
    // The bursts' places in the largest requests repeat.
    const Index alignment = range.stride & -range.stride;
    const Index period = alignment >= largest_ ? 1 : largest_ / alignment;
    const Index before = work.requests;
    const Index rounds = period == 1 ? range.count : range.count / period;
    for (Index i = 0; i < std::min(period, range.count); ++i) {
      add_burst(range.begin + i * range.stride, range.run,
                rounds + (i < range.count - rounds * period ? 1 : 0), writes);
    }
    const Index fragments = work.requests - before - range.count * ceil_div(range.run, largest_);
    work.cycles += static_cast<double>(fragments) * chip_.mte.fragment_cycles;
    work.bursts += range.count;
    work.fragments += fragments;
  }

  double cycles_for(Index bytes) const {
    return std::max(static_cast<double>(bytes) * cycles_per_byte_, chip_.mte.request_cycles);
  }

  GmWork work;

 private:
  void add_requests(Index bytes, Index count) {
    work.bytes += count * bytes;
    work.requests += count;
    work.cycles += static_cast<double>(count) * cycles_for(bytes);
  }

  void add_burst(Index begin, Index bytes, Index times, bool writes) {
    Index at = (begin + sector_ - 1) & -sector_;
    const Index end = (begin + bytes) & -sector_;
    if (at > end) return add_requests(sector_, times);
    if (at != begin) add_requests(sector_, times);
    if (end != begin + bytes) add_requests(sector_, times);
    // What starts inside one sector and goes on into the next has to be shifted into place.
    if (at != begin && begin + bytes > at) {
      work.cycles += static_cast<double>(times) * (writes ? chip_.mte.misaligned_write_cycles
                                                          : chip_.mte.misaligned_read_cycles);
    }
    while (at < end) {
      const auto fits = static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(end - at)));
      const Index size = std::min(fits, (at | largest_) & -(at | largest_));
      const Index span = size == largest_ ? (end - at) & -largest_ : size;
      add_requests(size, times * (span >> std::countr_zero(static_cast<std::uint64_t>(size))));
      at += span;
    }
  }

  const Chip& chip_;
  double cycles_per_byte_;
  Index sector_;
  Index largest_;
};

}  // namespace

Cost gm_cost(const Footprint& footprint, const Chip& chip, const Chip::Path& path,
             Rearranged rearranged) {
  RequestCounter counter(chip, path);
  Index payload = 0;
  for (const Access& access : footprint) {
    if (access.space != GM) continue;
    counter.add(access.range, access.writes());
    payload += access.range.bytes();
  }
  GmWork& work = counter.work;
  // Rows that lie end to end in GM are still rearranged, and so asked for, one by one.
  const auto rows = static_cast<double>(rearranged.rows);
  work.requests = std::max(work.requests, rearranged.rows);
  work.cycles =
      std::max(work.cycles, rows * chip.mte.request_cycles) + rows * rearranged.cycles_each;

  const double occupancy = std::max(work.cycles, static_cast<double>(chip.mte.min_gm_cycles));
  const double fewest =
      static_cast<double>(payload) / static_cast<double>(chip.largest_request_bytes());
  const double at_best =
      fewest * (counter.cycles_for(chip.largest_request_bytes()) + rearranged.cycles_each);
  return {occupancy, path.latency, std::max(occupancy - at_best, 0.0), work};
}

}  // namespace cubesim::model
