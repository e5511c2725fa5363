#include <gtest/gtest.h>

#include <fstream>
#include <map>

#include "cubesim/models/device.h"
#include "cubesim/sim/support/text.h"
#include "support/command.h"
#include "support/stock_run.h"

namespace cubesim::testing {
namespace {

Report matmul(const std::string& params, const std::string& chip = "910b2") {
  Report report = time_kernel("matmul", chip, params);
  EXPECT_TRUE(report.ok()) << params;
  return report;
}

// The cycles of one core's program, without the launch.
Cycles core_cycles(Device& device, const std::function<void(Core&)>& body) {
  const Cycles launch = device.launch({}, [](Core&) {}).cycles;
  const Report report = device.launch({}, body, {.checks = false});
  EXPECT_TRUE(report.ok());
  return report.cycles - launch;
}

TEST(Timing, MmadsOverlapTheirLatency) {
  Device device(load_chip("910b2"), {.timing_only = true});
  const Chip& chip = device.chip();
  const Cycles each = Cycles{8} * 16 * 4 + chip.cube.overhead;  // fractals of m, n and k
  for (const int count : {1, 100}) {
    const Cycles cycles = core_cycles(device, [&](Core& core) {
      for (int i = 0; i < count; ++i)
        core.mmad({.c = {L0C}, .a = {L0A}, .b = {L0B}, .m = 128, .n = 256, .k = 64});
    });
    EXPECT_EQ(cycles, chip.scalar.issue_cycles + count * each + chip.cube.latency);
  }
}

TEST(Timing, AFullQueueHoldsUpEveryPipe) {
  Device device(load_chip("910b2"), {.timing_only = true});
  const Index depth = device.chip().scalar.queue_depth;
  const auto cycles_with = [&](Index mmads) {
    return core_cycles(device, [&](Core& core) {
      for (Index i = 0; i < mmads; ++i)
        core.mmad({.c = {L0C}, .a = {L0A}, .b = {L0B}, .m = 128, .n = 256, .k = 64});
      for (int i = 0; i < 20; ++i) core.fill({.dst = {L1}, .units = 16384});  // outlasts the mmads
    });
  };
  EXPECT_EQ(cycles_with(depth) - cycles_with(depth - 1), device.chip().scalar.issue_cycles);
  EXPECT_GT(cycles_with(depth + 1) - cycles_with(depth), 400);
}

TEST(Timing, OneCoreStreamsAtItsPortRateOnHitsAndItsMissRateOtherwise) {
  Device device(load_chip("910b2"), {.timing_only = true});
  const Chip& chip = device.chip();
  constexpr Index kPiece = 1 << 18, kPieces = 32;
  const Global x = device.allocate("x", {{DType::u8}, {kPieces, kPiece}});
  const auto rate = [&] {
    return static_cast<double>(kPiece * kPieces) /
           static_cast<double>(core_cycles(device, [&](Core& core) {
             for (Index i = 0; i < kPieces; ++i)
               core.copy({.dst = {L1}, .src = x.address(i), .blocks = kPiece / 32});
           }));
  };
  EXPECT_NEAR(rate() / chip.hbm.core_bytes_per_cycle, 1, 0.01);
  EXPECT_NEAR(rate() / chip.paths[GM][L1].bytes_per_cycle, 1, 0.01);
}

TEST(Timing, AllCoresShareTheBandwidthOfHbmAndOfL2) {
  Device device(load_chip("910b2"), {.timing_only = true});
  const Chip& chip = device.chip();
  constexpr Index kPiece = 1 << 17, kPieces = 48;
  const Global x = device.allocate("x", {{DType::u8}, {chip.cube_cores * kPieces, kPiece}});
  const double launch_us = device.launch({chip.cube_cores}, [](Core&) {}).time_us;
  const auto gb_per_s = [&] {
    const Report report = device.launch(
        {chip.cube_cores},
        [&](Core& core) {
          for (Index i = 0; i < kPieces; ++i)
            core.copy(
                {.dst = {L1}, .src = x.address(core.block() * kPieces + i), .blocks = kPiece / 32});
        },
        {.checks = false});
    return static_cast<double>(report.gm_bytes) / (report.time_us - launch_us) / 1000;
  };
  EXPECT_NEAR(gb_per_s() / (chip.hbm.gb_per_s * chip.hbm.efficiency), 1, 0.02);
  EXPECT_NEAR(gb_per_s() / chip.l2.gb_per_s, 1, 0.02);
}

TEST(Timing, ShortBurstsCostWholeSectors) {
  Device device(load_chip("910b2"), {.timing_only = true});
  const Global x = device.allocate("x", {{DType::u8}, {4096, 1024}});
  const auto cycles = [&](Index first, Index cols) {
    const auto body = [&](Core& core) {
      core.nd_to_nz({.dst = {L1},
                     .src = x.address(0, first),
                     .dtype = DType::u8,
                     .rows = 2048,
                     .cols = cols,
                     .src_pitch = 1024,
                     .dst_c0_stride = 2048});
    };
    core_cycles(device, body);
    return static_cast<double>(core_cycles(device, body));
  };
  EXPECT_EQ(cycles(0, 32), cycles(0, 128));
  EXPECT_GT(cycles(2, 128), 1.8 * cycles(0, 128));
}

TEST(Timing, DoubleBuffersBeatSingleOnes) {
  for (const char* chip : {"910b2", "950"}) {
    const auto cycles = [&](const std::string& stages) {
      return matmul("m=2048 n=2048 k=2048 l1_k=128 l0_k=64 " + stages, chip).cycles;
    };
    const Cycles both = cycles("l1_stages=2 l0_stages=2");
    EXPECT_LT(both * 11 / 10, cycles("l1_stages=1 l0_stages=2"));
    EXPECT_LT(both * 11 / 10, cycles("l1_stages=2 l0_stages=1"));
  }
}

TEST(Timing, TheUnitFlagHidesTheWriteOut) {
  const std::string shape = "m=4096 n=4096 k=256 l2=warm ";
  EXPECT_LT(matmul(shape + "unit_flag=1").cycles * 11 / 10, matmul(shape + "unit_flag=0").cycles);
}

TEST(Timing, ASwizzleRaisesTheHitRateOnlyOnceTheInputsOutgrowL2) {
  const std::string small = "m=2048 n=4096 k=4096 order=";
  EXPECT_EQ(matmul(small + "linear").hbm_bytes, matmul(small + "swizzle:5:1").hbm_bytes);
  const std::string large = "m=1280 n=16384 k=16384 B=fp16:column order=";
  const Report linear = matmul(large + "linear");
  const Report swizzled = matmul(large + "swizzle:5:1");
  EXPECT_LT(linear.l2_hit_ratio, 0.4);
  EXPECT_GT(swizzled.l2_hit_ratio, 0.85);
  EXPECT_LT(swizzled.cycles, linear.cycles);
}

TEST(Timing, HalfTheHbmBandwidthSlowsOnlyAMemoryBoundShape) {
  const auto slowdown = [](const std::string& shape) {
    return matmul(shape + " chip.hbm.gb_per_s=800").time_us / matmul(shape).time_us;
  };
  EXPECT_GT(slowdown("m=16 n=12288 k=8192"), 1.8);
  EXPECT_LT(slowdown("m=4096 n=4096 k=4096"), 1.1);
}

TEST(Timing, TheLaunchDoesNotHideASmallProblem) {
  EXPECT_LT(matmul("m=16 n=16 k=16").cycles, matmul("m=40 n=40 k=40").cycles);
}

TEST(Timing, TheCubeBoundsARunInWhichLoadsOnlySeemAsBusy) {
  EXPECT_EQ(matmul("m=2048 n=2048 k=4096 cores=1 l1_k=128 l2=warm").bound_by(), "cube");
  EXPECT_EQ(matmul("m=16 n=12288 k=8192").bound_by(), "mte2");
}

TEST(Timing, AWarmL2NeedsNoHbm) {
  const Report warm = matmul("m=512 n=512 k=512 l2=warm");
  EXPECT_EQ(warm.hbm_bytes, 0);
  EXPECT_EQ(warm.l2_hit_ratio, 1);
  EXPECT_LT(warm.cycles, matmul("m=512 n=512 k=512").cycles);
}

TEST(Timing, TheVendorsHandWrittenMatmulsComeOutWithinAQuarter) {
  std::ifstream csv(shared_path("silicon/matmul.csv"));
  if (!csv) GTEST_SKIP() << "the published measurements are not here";
  std::string header;
  std::getline(csv, header);
  const auto names = split(header, ',');
  int replayed = 0;
  for (std::string line; std::getline(csv, line);) {
    std::map<std::string_view, std::string> row;
    const auto cells = split(line, ',');  // Only the last column is ever quoted.
    for (std::size_t i = 0; i < names.size(); ++i) row[names[i]] = cells.at(i);
    if (!row["set"].starts_with("devkit-basic") || row["replayable"] != "1") continue;
    std::string params = "l1_k=" + row["l1_ka"];
    for (const char* key :
         {"cores", "m", "n", "k", "a", "b", "c", "l1_m", "l1_n", "l1_kb", "l0_m", "l0_n", "l0_k",
          "l1_stages", "l0_stages", "l0c_stages", "unit_flag", "preload", "order"}) {
      params += fmt::format(" {}={}", key, row[key]);
    }
    EXPECT_NEAR(matmul(params, row["chip"]).time_us / parse_real(row["time_us"]), 1, 0.25)
        << row["id"];
    ++replayed;
  }
  EXPECT_EQ(replayed, 4);
}

}  // namespace
}  // namespace cubesim::testing
