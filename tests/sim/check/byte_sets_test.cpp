// The structures that the checks keep sets of bytes in, against plain bitmaps.

#include <gmock/gmock.h>

#include <bitset>
#include <random>

#include "cubesim/sim/check/gm_touches.h"
#include "cubesim/sim/check/shadow.h"
#include "cubesim/sim/check/touch_log.h"

namespace cubesim {
namespace {

constexpr Index kBytes = 40 * 1024;  // more than one word of a Shadow's page bits covers
using Bitmap = std::bitset<kBytes>;

class ByteSets : public testing::Test {
 protected:
  struct Sample {
    Range range;
    Bitmap bytes;
  };

  Index pick(Index min, Index max) { return min + static_cast<Index>(random_() % (max - min + 1)); }

  // Strides repeat often, as those of the tiles of one matrix do.
  Sample sample(Index within = kBytes) {
    while (true) {
      const Index stride = pick(0, 2) == 0 ? pick(-300, 300) : 48 << pick(0, 2);
      const Index run = pick(1, 1 << pick(0, 11));
      const Index count = pick(1, 1 << pick(0, 4));
      const Index begin = pick(0, within) & -(1 << pick(0, 9));
      const Index last = begin + (count - 1) * stride;
      if (last < 0 || std::max(begin, last) + run > within) continue;
      Sample result{Range::strided(begin, run, count, stride), {}};
      for (Index i = 0; i < count * run; ++i) result.bytes.set(begin + i / run * stride + i % run);
      return result;
    }
  }

  static std::optional<Range> first_run(const Bitmap& bytes, Index begin, Index end) {
    while (begin < end && !bytes[begin]) ++begin;
    Index stop = begin;
    while (stop < end && bytes[stop]) ++stop;
    return begin == end ? std::nullopt : std::optional(Range::contiguous(begin, stop - begin));
  }

 private:
  std::mt19937 random_{1};
};

TEST_F(ByteSets, RangesShareExactlyTheirCommonBytes) {
  int interleaved = 0;
  for (int i = 0; i < 3000; ++i) {
    const Sample a = sample(1024);
    const Sample b = sample(1024);
    const Bitmap both = a.bytes & b.bytes;
    ASSERT_EQ(a.range.bytes(), a.bytes.count());
    ASSERT_EQ(overlap(a.range, b.range), both.any());
    ASSERT_EQ(shared_bytes(a.range, b.range), both.count());
    ASSERT_EQ(first_shared(a.range, b.range), first_run(both, 0, 1024));
    if (both.none() && a.range.begin < b.range.end() && b.range.begin < a.range.end())
      ++interleaved;
  }
  EXPECT_GT(interleaved, 100);
}

TEST_F(ByteSets, GmTouchesFindEachOverlappingAccessOnce) {
  GmTouches touches;
  std::vector<Bitmap> added;
  for (int i = 0; i < 400; ++i) {
    const Sample next = sample(8192);
    std::vector<const GmTouch*> found;
    touches.find(next.range, found);
    std::multiset<int> cores;
    for (const GmTouch* touch : found) cores.insert(touch->core);
    std::multiset<int> expected;
    for (int core = 0; core < i; ++core) {
      if ((added[core] & next.bytes).any()) expected.insert(core);
    }
    ASSERT_EQ(cores, expected);
    touches.add({{{next.range, 1, GM, Access::Kind::write}, {}}, i, 0});
    added.push_back(next.bytes);
  }
}

TEST_F(ByteSets, ATouchLogKeepsTheLastAccessOfEachRange) {
  std::vector<Sample> ranges(50);
  for (Sample& range : ranges) range = sample(2048);
  std::vector<Serial> last(ranges.size());
  TouchLog log;
  for (Serial serial = 1; serial < 600; ++serial) {
    const Index used = pick(0, std::ssize(ranges) - 1);
    Actor actor{};
    actor.serial = last[used] = serial;
    log.add({ranges[used].range, 0, L1, Access::Kind::write}, actor);
    const Sample probe = sample(2048);
    const auto finished = static_cast<Serial>(pick(0, serial));
    std::set<Serial> found;
    log.for_each_near(finished, probe.range, [&](const Touch& touch) {
      EXPECT_GT(touch.actor.serial, finished);
      if (overlap(touch.access.range, probe.range)) found.insert(touch.actor.serial);
    });
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      ASSERT_EQ(found.contains(last[i]),
                last[i] > finished && (ranges[i].bytes & probe.bytes).any());
    }
  }
}

TEST_F(ByteSets, AShadowKnowsWhichBytesAreDefined) {
  Shadow shadow;
  shadow.reset(kBytes);
  Bitmap defined;
  int wholly_defined = 0;
  for (int i = 0; i < 2000; ++i) {
    const Sample change = sample();
    const Bitmap before = defined;
    const std::uint64_t version = shadow.version();
    const Index action = pick(0, 9);
    action < 5 ? shadow.define(change.range) : shadow.set(change.range, action < 8);
    defined = action < 8 ? defined | change.bytes : defined & ~change.bytes;
    ASSERT_TRUE(defined == before || shadow.version() != version);

    const Sample probe = sample();
    const bool expected = (probe.bytes & ~defined).none();
    ASSERT_EQ(shadow.defined(probe.range), expected);
    ASSERT_EQ(shadow.first_undefined(probe.range.begin, probe.range.end()),
              first_run(~defined, probe.range.begin, probe.range.end()));
    wholly_defined += expected ? 1 : 0;
  }
  EXPECT_GT(wholly_defined, 200);

  std::vector<std::byte> image(kBytes);
  shadow.expand(Range::contiguous(0, kBytes), image.data(), 0);
  Shadow copy;
  copy.reset(kBytes);
  const Range part = Range::strided(3, 700, 40, 1001);
  copy.compress(part, image.data(), 0);
  for (Index byte = 0; byte < kBytes; ++byte) {
    const Range one = Range::contiguous(byte, 1);
    ASSERT_EQ(image[byte] == std::byte{0}, defined[byte]) << byte;
    ASSERT_EQ(copy.defined(one), defined[byte] && overlap(one, part)) << byte;
  }
}

}  // namespace
}  // namespace cubesim
