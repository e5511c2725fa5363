#include "cubesim/sim/check/clock.h"

namespace cubesim {
namespace {

template <class Clocks>
auto position_of(Clocks& clocks, int core) {
  return std::ranges::lower_bound(clocks, core, {}, &CoreClocks::value_type::first);
}

PipeClock& entry_of(CoreClocks& clocks, int core) {
  const auto entry = position_of(clocks, core);
  return (entry != clocks.end() && entry->first == core ? entry : clocks.insert(entry, {core, {}}))
      ->second;
}

// Both are in the order of their cores, so one pass does.
bool covers(const CoreClocks& a, const CoreClocks& b) {
  auto known = a.begin();
  if (a.size() < b.size()) return false;
  for (const auto& [core, clock] : b) {
    while (known != a.end() && known->first < core) ++known;
    if (known == a.end() || known->first != core ||
        !std::ranges::equal(known->second, clock, std::greater_equal{}))
      return false;
  }
  return true;
}

}  // namespace

const PipeClock& clock_of(const Snapshot& snapshot, int core) {
  static constexpr PipeClock kNothing{};
  if (!snapshot) return kNothing;
  const auto entry = position_of(*snapshot, core);
  return entry != snapshot->end() && entry->first == core ? entry->second : kNothing;
}

Snapshot with_clock(const Snapshot& snapshot, int core, const PipeClock& clock) {
  CoreClocks clocks = snapshot ? *snapshot : CoreClocks{};
  entry_of(clocks, core) = clock;
  return std::make_shared<const CoreClocks>(std::move(clocks));
}

[[gnu::noinline]] void Clock::join_remote(const Snapshot& other) {
  remote = cubesim::join(remote, other);
}

Snapshot join(const Snapshot& a, const Snapshot& b) {
  if (!a || !b) return a ? a : b;
  if (covers(*b, *a)) return b;
  if (covers(*a, *b)) return a;
  CoreClocks both = *a;
  for (const auto& [core, clock] : *b) join(entry_of(both, core), clock);
  return std::make_shared<const CoreClocks>(std::move(both));
}

}  // namespace cubesim
