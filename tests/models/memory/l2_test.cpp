#include <gtest/gtest.h>
#include <tlm_utils/simple_target_socket.h>

#include <map>
#include <random>
#include <set>
#include <thread>

#include "cubesim/models/device.h"
#include "cubesim/models/memory/l2_lines.h"
#include "cubesim/models/memory/main_memory.h"
#include "support/stock_run.h"

namespace cubesim::testing {
namespace {

constexpr Index kLine = 512;

// Line by line: when there are too many, those of the oldest transfer go.
struct NaiveCache {
  struct Line {
    int used;
    bool dirty;
  };
  model::L2Lines::Lookup touch(const Range& range, bool write) {
    ++now;
    std::set<Index> touched;
    range.for_each_run([&](Index begin, Index end) {
      for (Index line = begin / kLine; line * kLine < end; ++line) touched.insert(line);
    });
    model::L2Lines::Lookup lookup{.lines = std::ssize(touched)};
    for (const Index line : touched) {
      lookup.misses += lines.contains(line) ? 0 : 1;
      lines[line] = {now, write || lines[line].dirty};
    }
    while (std::ssize(lines) > capacity) {
      int oldest = now;
      for (const auto& entry : lines) oldest = std::min(oldest, entry.second.used);
      std::erase_if(lines, [&](const auto& entry) {
        lookup.written_back += entry.second.used == oldest && entry.second.dirty ? 1 : 0;
        return entry.second.used == oldest;
      });
    }
    return lookup;
  }

  Index capacity;
  int now = 0;
  std::map<Index, Line> lines;
};

TEST(L2, AgreesWithANaiveCacheOnRandomStridedTransfers) {
  std::mt19937 random(7);
  const auto below = [&](Index limit) { return static_cast<Index>(random() % limit); };
  for (const Index capacity : {0, 5, 60, 1000}) {
    model::L2Lines fast(capacity * kLine, kLine);
    fast.cover(1 << 20);
    NaiveCache naive{capacity};
    for (int i = 0; i < 2000; ++i) {
      const Index stride = below(2) == 0 ? kLine * (1 + below(4)) : 1 + below(3000);
      const Range range = Range::strided(below(60'000), 1 + below(900), 1 + below(12), stride);
      const bool write = below(3) == 0;
      const auto got = fast.touch({range}, write);
      const auto expected = naive.touch(range, write);
      ASSERT_EQ(std::tie(got.lines, got.misses, got.written_back),
                std::tie(expected.lines, expected.misses, expected.written_back));
    }
  }
}

// Answers every request after 10 us.
class SlowMemory final : public MainMemory {
 public:
  SlowMemory(const sc_core::sc_module_name& name, Index& bytes) : MainMemory(name), bytes_(bytes) {
    socket_.register_nb_transport_fw(this, &SlowMemory::answer);
  }
  tlm::tlm_target_socket<>& socket() override { return socket_; }

 private:
  tlm::tlm_sync_enum answer(tlm::tlm_generic_payload& payload, tlm::tlm_phase& /*phase*/,
                            sc_core::sc_time& delay) {
    bytes_ += payload.get_data_length();
    delay += sc_core::sc_time(10, sc_core::SC_US);
    return tlm::TLM_COMPLETED;
  }
  tlm_utils::simple_target_socket<SlowMemory> socket_{"socket"};
  Index& bytes_;
};

TEST(L2, AUsersMemoryModelSetsTheTimeOfMissesAndOfHitsOnLinesInFlight) {
  Index bytes = 0;
  Device device(load_chip("910b2"),
                {.main_memory = [&] { return std::make_unique<SlowMemory>("slow", bytes); }});
  const Global x = device.allocate("x", {{DType::u8}, {4096}});
  const Report report = device.launch({2},
                                      [&](Core& core) {
                                        core.copy({.dst = {L1}, .src = x.address(), .blocks = 128});
                                        if (core.block() == 0) return;
                                        core.barrier(Pipe::MTE2);
                                        for (int i = 0; i < 9; ++i)
                                          core.fill({.dst = {L1}, .units = 16000});  // 10 us more
                                      },
                                      {.checks = false});
  EXPECT_EQ(bytes, 4096);
  EXPECT_EQ(report.l2_hit_ratio, 0.5);
  EXPECT_NEAR(report.time_us, 20.7, 0.3);
}

TEST(L2, DevicesOnSeveralThreadsDoNotDisturbEachOther) {
  const auto cycles = [] { return time_kernel("matmul", "910b2", "m=512 n=512 k=512").cycles; };
  const Cycles alone = cycles();
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&] {
      for (int run = 0; run < 10; ++run) EXPECT_EQ(cycles(), alone);
    });
  }
}

}  // namespace
}  // namespace cubesim::testing
