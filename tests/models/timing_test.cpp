#include <gtest/gtest.h>

#include <random>

#include "cubesim/models/device.h"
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

// With no queueing, a resource slows nothing until it is full.
Chip without_queueing(std::vector<Setting> changes = {}) {
  changes.insert(changes.end(), {{"l2.queueing", "0"}, {"hbm.queueing", "0"}});
  return load_chip("910b2", changes);
}

TEST(Timing, OneCoreStreamsAtItsPortRateOnHitsAndPaysForEachMiss) {
  Device device(without_queueing(), {.timing_only = true});
  const Chip& chip = device.chip();
  constexpr Index kPiece = 1 << 18, kPieces = 32;
  const Global x = device.allocate("x", {{DType::u8}, {kPieces, kPiece}});
  const auto cycles_a_line = [&] {
    const Cycles cycles = core_cycles(device, [&](Core& core) {
      for (Index i = 0; i < kPieces; ++i)
        core.copy({.dst = {L1}, .src = x.address(i), .blocks = kPiece / 32});
    });
    return static_cast<double>(cycles) * 512 / (kPiece * kPieces);
  };
  const double on_hits = 512 / chip.paths[GM][L1].bytes_per_cycle;
  EXPECT_NEAR(cycles_a_line(), on_hits + chip.hbm.miss_cycles, 0.05);
  EXPECT_NEAR(cycles_a_line(), on_hits, 0.05);
}

TEST(Timing, AllCoresShareHbmAndL2WhoseReadsAndWritesAreApart) {
  Device device(without_queueing({{"launch.code_fetch_us", "0"}, {"launch.per_core_us", "0"}}),
                {.timing_only = true});
  const Chip& chip = device.chip();
  constexpr Index kPiece = 1 << 16, kPieces = 24;
  const Global x = device.allocate("x", {{DType::u8}, {48 * kPieces, kPiece}});
  const Global y = device.allocate("y", {{DType::u8}, {48 * kPieces, kPiece}});
  const auto gb_per_s = [&](bool reads, bool writes) {
    const auto body = [&](Core& core) {
      for (const Span row : Cuts({core.block() * kPieces, kPieces}, 1)) {
        if (reads) core.copy({.dst = {UB}, .src = x.address(row.begin), .blocks = kPiece / 32});
        if (writes) core.copy({.dst = y.address(row.begin), .src = {UB}, .blocks = kPiece / 32});
      }
    };
    const Report report = device.launch({48, CoreMix::vector}, body, {.checks = false});
    return 48.0 * kPieces * kPiece / (report.time_us - chip.launch.fixed_us) / 1000;
  };
  const double l2 = chip.l2.gb_per_s * chip.l2.efficiency;
  EXPECT_NEAR(gb_per_s(true, false) / (chip.hbm.gb_per_s * chip.hbm.efficiency), 1, 0.02);
  EXPECT_NEAR(gb_per_s(true, false) / l2, 1, 0.02);
  EXPECT_NEAR(gb_per_s(false, true) / (l2 / chip.l2.write_cost), 1, 0.02);
  EXPECT_NEAR(gb_per_s(true, true) / gb_per_s(false, true), 1, 0.02);
}

// Counts the requests of each row by walking its sectors, which the model does not.
TEST(Timing, ARowCostsItsRequestsItsFragmentsAndItsMisalignment) {
  Device device(without_queueing({{"l2.aliasing_cost", "0"}}), {.timing_only = true});
  const Chip& chip = device.chip();
  const Global x = device.allocate("x", {{DType::u8}, {1, 1 << 20}});
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    const Index unit = Index{1} << random() % 8;
    const auto pick = [&](Index most) {
      return unit * static_cast<Index>(1 + random() % (most / unit));
    };
    const Index first = pick(1024), cols = pick(1500), pitch = cols + pick(1024), rows = 20 + round;
    double expected = 0;
    for (Index begin = first; begin < first + rows * pitch; begin += pitch) {
      Index requests = 0;
      for (Index at = begin / 128 * 128, size = 0; at < begin + cols; at += size, ++requests) {
        for (size = 512; size > 128 && (at % size != 0 || at < begin || at + size > begin + cols);)
          size /= 2;
        expected += std::max(static_cast<double>(size) / chip.paths[GM][L1].bytes_per_cycle,
                             chip.mte.request_cycles);
      }
      expected += chip.mte.nd_to_nz_row_cycles +
                  static_cast<double>(requests - ceil_div(cols, 512)) * chip.mte.fragment_cycles;
      if (begin % 128 != 0 && begin % 128 + cols > 128) expected += chip.mte.misaligned_read_cycles;
    }
    const auto body = [&](Core& core) {
      core.nd_to_nz({.dst = {L1},
                     .src = x.address(0, first),
                     .dtype = DType::u8,
                     .rows = rows,
                     .cols = cols,
                     .src_pitch = pitch,
                     .dst_c0_stride = rows});
    };
    core_cycles(device, body);
    const Cycles fixed =
        chip.scalar.issue_cycles + chip.paths[GM][L1].latency + chip.mte.nd_to_nz_latency;
    EXPECT_NEAR(core_cycles(device, body) - fixed, expected, 1.01)
        << first << ' ' << cols << ' ' << pitch;
  }
}

TEST(Timing, CoresThatReadTheSameLinesAtOnceTakeTurns) {
  const auto time = [](const std::string& share) {
    return time_kernel(
               "stream", "910b2",
               "path=nd_to_nz rows=6144 cols=512 tile_rows=256 tile_cols=64 l2=warm share=" + share)
        .time_us;
  };
  EXPECT_GT(time("same"), 1.1 * time("rotated"));
}

TEST(Timing, RowsALargePowerOfTwoApartAreSlowerThanPaddedOnes) {
  const auto time = [](int cols) {
    return time_kernel("stream", "910b2",
                       fmt::format("rows=3072 cols={} tile_cols=512 l2=warm", cols))
        .time_us;
  };
  EXPECT_GT(time(16384), 1.1 * time(16384 + 1024));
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
  const std::string shape = "m=4096 n=4096 k=256 l2=warm cores=8 ";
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
  EXPECT_EQ(
      matmul("m=2048 n=2048 k=4096 cores=1 l1_k=512 l1_kb=256 B=fp16:column l2=warm").bound_by(),
      "cube");
  EXPECT_EQ(matmul("m=16 n=12288 k=8192").bound_by(), "mte2");
}

TEST(Timing, AWarmL2NeedsNoHbm) {
  const Report warm = matmul("m=512 n=512 k=512 l2=warm");
  EXPECT_EQ(warm.hbm_bytes, 0);
  EXPECT_EQ(warm.l2_hit_ratio, 1);
  EXPECT_LT(warm.cycles, matmul("m=512 n=512 k=512").cycles);
}

TEST(Timing, AnAwkwardWidthDrainsMoreSlowlyForEachElement) {
  for (const char* name : {"910b2", "950"}) {
    Device device(load_chip(name), {.timing_only = true});
    const Global c = device.allocate("c", {{DType::fp32}, {160, 640}});
    const auto per_column = [&](Index width) {
      const Cycles cycles = core_cycles(device, [&](Core& core) {
        for (const Span cols : Cuts(640, width)) {
          core.fixpipe({.dst = c.address(0, cols.begin),
                        .src = {L0C},
                        .rows = 160,
                        .cols = width,
                        .src_stride = 160,
                        .dst_stride = 640});
        }
      });
      return static_cast<double>(cycles) / 640;
    };
    EXPECT_GT(per_column(80), 1.1 * std::max(per_column(64), per_column(128))) << name;
  }
  const auto product = [](int width) {
    return matmul(fmt::format("m=320 n=320 k=64 cores=1 l1_m=160 l1_k=64 l1_n={}", width));
  };
  EXPECT_EQ(product(80).bound_by(), "fixpipe");
  EXPECT_GT(product(80).cycles, std::max(product(64).cycles, product(128).cycles));
}

TEST(Timing, QueuedBlocksAreSetUpOneAtATime) {
  const Chip chip = load_chip("950");
  for (const Index blocks : {1, 64, 1000}) {
    EXPECT_NEAR(time_kernel("empty", "950", fmt::format("blocks={}", blocks)).time_us,
                chip.launch.fixed_us + static_cast<double>(blocks) * chip.launch.per_core_us, 0.01);
  }
}

TEST(Timing, MatmulsDefaultTileSuitsAnySectorSize) {
  EXPECT_TRUE(matmul("m=64 n=64 k=256 A=fp32:row chip.l2.sector_bytes=32").ok());
  EXPECT_TRUE(matmul("m=16 n=16 k=20000 A=int8:row chip.l2.sector_bytes=8192 "
                     "chip.buffers.l0a=1048576 chip.buffers.l0b=1048576")
                  .ok());
}

TEST(Timing, ADeadlockLeavesNothingForTheNextLaunch) {
  const auto work = [](Core& core) { core.fill({.dst = {L1}, .units = 1000}); };
  const Grid grid{.blocks = 5, .cores = 2};
  Device device;
  const Cycles cycles = device.launch(grid, work).cycles;
  EXPECT_FALSE(device.launch(grid, [](Core& core) { core.wait_flag({Pipe::M, Pipe::S}); }).ok());
  EXPECT_EQ(device.launch(grid, work).cycles, cycles);
}

}  // namespace
}  // namespace cubesim::testing
