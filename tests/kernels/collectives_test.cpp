#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "cubesim/sim/data/tile_shape.h"
#include "cubesim/sim/trace/analysis.h"
#include "kernels/problem.h"
#include "support/command.h"
#include "support/refuses.h"
#include "support/stock_run.h"

namespace cubesim::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

// Small whole numbers, whose sums are exact in every dtype.
std::vector<float> fill_whole(Tensor& tensor, SeededDice& dice, Index most) {
  std::vector<float> values(tensor.rows() * tensor.cols());
  for (float& value : values) value = static_cast<float>(dice.pick(-most, most));
  tensor.assign(values);
  return values;
}

// Element i of each rank's result, one rank after another.
std::vector<float> expected_of(const std::string& kernel, const std::vector<float>& x,
                               Index ranks) {
  const Index size = std::ssize(x) / ranks;
  const Index slice = size / ranks;
  std::vector<float> sum(size);
  for (Index i = 0; i < std::ssize(x); ++i) sum[i % size] += x[i];
  if (kernel == "reduce_scatter") return sum;
  std::vector<float> y;
  for (Index rank = 0; rank < ranks; ++rank) {
    if (kernel == "all_reduce") y.insert(y.end(), sum.begin(), sum.end());
    if (kernel == "all_gather") y.insert(y.end(), x.begin(), x.end());
    for (Index from = 0; from < ranks && kernel == "all_to_all"; ++from)
      std::copy_n(&x[from * size + rank * slice], slice, std::back_inserter(y));
  }
  return y;
}

TEST(Collectives, MatchANaiveReferenceOnAnyShape) {
  SeededDice dice;
  for (int round = 0; round < 120; ++round) {
    const std::string kernel =
        dice.any_of(std::array{"all_reduce", "all_gather", "reduce_scatter", "all_to_all"});
    const bool sums = kernel.find("reduce") != std::string::npos;
    const Index ranks = dice.pick(1, 8);
    const Index rows = kernel == "all_reduce" || kernel == "all_gather" ? dice.pick(1, 60)
                                                                        : ranks * dice.pick(1, 12);
    std::string params = fmt::format(
        "ranks={} rows={} cols={} cores={} dtype={}", ranks, rows,
        dice.one_in(12) ? dice.pick(8000, 9000) : dice.pick(1, 90), dice.pick(1, 5),
        dice.any_of(std::array{"fp16", "bf16", "fp32", "int32", sums ? "fp16" : "int8"}));
    if (dice.one_in(2)) params += fmt::format(" tile_rows={} tile_cols=33", dice.pick(1, 4));
    if (!sums && dice.one_in(2)) params += fmt::format(" tile_ranks={}", dice.pick(1, 9));
    const std::string chip = dice.any_of(std::array{"910b2", "a3", "950"});
    SCOPED_TRACE(fmt::format("{} {} {}", kernel, chip, params));

    Problem problem(kernel, chip, params, 2);
    const Report random = problem.run();
    ASSERT_EQ(faults(random), "");
    EXPECT_EQ(random.verified, true);
    EXPECT_EQ(time_kernel(kernel, chip, params).cycles, random.cycles);
    const std::vector<float> x = fill_whole(problem.edit("x"), dice, 20);
    ASSERT_EQ(faults(problem.launch()), "");
    ASSERT_TRUE(problem["y"].values() == expected_of(kernel, x, ranks));

    problem.edit("y").assign(std::vector<float>(problem["y"].values().size(), 101));
    EXPECT_EQ(problem.verify().verified, false);
  }
}

TEST(MatmulAllReduce, MatchesANaiveReferenceOnAnyShape) {
  SeededDice dice;
  for (int round = 0; round < 40; ++round) {
    const Index ranks = dice.pick(1, 5), m = dice.pick(1, 150), n = dice.pick(1, 100);
    const Index k = dice.pick(1, 40);
    const std::string params =
        fmt::format("ranks={} m={} n={} k={} cores={} A={}:row{}", ranks, m, n, k, dice.pick(1, 3),
                    dice.any_of(std::array{"fp16", "bf16", "fp32", "int8"}),
                    dice.one_in(2) ? " l1_m=32 l1_n=32" : "");
    const std::string chip = round % 2 == 0 ? "910b2" : "950";
    SCOPED_TRACE(fmt::format("{} {}", chip, params));
    Problem problem("matmul_all_reduce", chip, params, 2);
    const Report random = problem.run();
    ASSERT_EQ(faults(random), "");
    EXPECT_EQ(random.verified, true);

    const std::vector<float> a = fill_whole(problem.edit("a"), dice, 1);
    const std::vector<float> b = fill_whole(problem.edit("b"), dice, 1);
    ASSERT_EQ(faults(problem.launch()), "");
    std::vector<float> c(ranks * m * n);
    for (Index i = 0; i < std::ssize(c); ++i) {
      for (Index j = 0; j < ranks * k; ++j)
        c[i] += a[(j / k * m + i / n % m) * k + j % k] * b[j * n + i % n];
    }
    ASSERT_TRUE(problem["c"].values() == c);
  }
}

TEST(MatmulAllReduce, HidesMostOfTheShorterPart) {
  const std::string product = "m=6144 n=2048 k=4096";
  const double alone = time_kernel("matmul", "910b2", product).time_us;
  const double exchange = time_kernel("all_reduce", "910b2", "rows=6144 cols=2048").time_us;
  const double both = time_kernel("matmul_all_reduce", "910b2", product).time_us;
  EXPECT_GT(both, std::max(alone, exchange) * 0.95);
  EXPECT_LT(both, alone + exchange - std::min(alone, exchange) / 2);
}

TEST(Collectives, SayWhyTheyCannotRun) {
  const auto running = [](const std::string& kernel, const std::string& params) {
    return [=] { return time_kernel(kernel, "910b2", params); };
  };
  EXPECT_THAT(running("reduce_scatter", "rows=10 ranks=4"), Refuses("10", "multiple of ranks = 4"));
  EXPECT_THAT(running("all_to_all", "rows=10 ranks=4"), Refuses("10", "multiple of ranks = 4"));
  EXPECT_THAT(running("all_gather", "ranks=9"), Refuses("9", "1 to 8 chips"));
  EXPECT_THAT(running("all_reduce", "dtype=int8"), Refuses("int8", "a sum needs"));
  EXPECT_THAT(running("all_reduce", "tile_rows=64"), Refuses("64 x 1024", "UB needs"));
  EXPECT_THAT(running("matmul_all_reduce", "relu=true"), Refuses("relu"));
}

TEST(Links, AMeshGivesEachPairItsRateAndASwitchEachChip) {
  const auto gb_per_s = [](const std::string& chip, Index ranks) {
    const Report report =
        time_kernel("all_gather", chip, fmt::format("ranks={} rows=8192 cols=2048", ranks));
    EXPECT_EQ(report.link_bytes, ranks * (ranks - 1) * 8192 * 2048 * 2);
    return static_cast<double>(report.link_bytes) / static_cast<double>(ranks) / report.time_us /
           1000;
  };
  const auto mesh = load_chip("910b2").link;
  for (const int ranks : {2, 8})
    EXPECT_NEAR(
        gb_per_s("910b2", ranks) / (ranks - 1) / (mesh.pair_gb_per_s * mesh.write_efficiency), 0.95,
        0.05);
  EXPECT_NEAR(gb_per_s("a3", 8) / load_chip("a3").link.chip_gb_per_s, 0.95, 0.05);
}

class Ranks : public ::testing::Test {
 protected:
  // Rank 0 writes a block to rank 1, which reads it.
  Report pass_block(bool signals, bool waits) {
    return device.launch({.mix = CoreMix::vector, .ranks = 2}, [&](Core& core) {
      if (core.rank() == 1) {
        if (waits) core.wait_signal(0, 3);
        return core.copy({.dst = {UB}, .src = x.matrix(1).address(), .blocks = 8});
      }
      core.vector({.op = VOp::dup, .dst = {{UB}}});
      core.sync({Pipe::V, Pipe::MTE3});
      core.copy({.dst = x.matrix(1).address(), .src = {UB}, .blocks = 8});
      if (signals) core.signal(1, Pipe::MTE3, 3);
    });
  }

  Device device;
  Global x = device.allocate("x", {{DType::fp32}, {2, 1, 64}});
};

TEST_F(Ranks, TheChecksReachAcrossChips) {
  EXPECT_EQ(faults(pass_block(true, true)), "");
  EXPECT_THAT(faults(pass_block(false, false)),
              AllOf(HasSubstr("of rank 1"), HasSubstr("wait_signal")));
  EXPECT_EQ(pass_block(false, false).diagnostics.at(0).kind, Diagnostic::Kind::race);
  EXPECT_THAT(faults(pass_block(false, true)), HasSubstr("waits for signal 3 from rank 0"));
  EXPECT_THAT(to_json(pass_block(true, false)), HasSubstr("signal 3 from rank 0, set by"));
}

TEST_F(Ranks, RefuseWhatOneChipCannotReach) {
  const auto fault_of = [&](const std::function<void(Core&)>& body) {
    return faults(device.launch({.mix = CoreMix::vector, .ranks = 2}, body));
  };
  device.mark_written(x);
  EXPECT_THAT(
      fault_of([&](Core& core) { core.copy({.dst = {UB}, .src = x.address(), .blocks = 9}); }),
      HasSubstr("ranks 0 and 1"));
  EXPECT_THAT(fault_of([&](Core& core) { core.read(x.address(), DType::fp32); }),
              HasSubstr("only a copy can reach"));
  EXPECT_THAT(fault_of([](Core& core) { core.signal(2, Pipe::MTE3); }), HasSubstr("from 0 to 1"));
}

TEST(Collectives, OneTraceShowsAllRanks) {
  const Workspace work;
  const Report report =
      time_kernel("matmul_all_reduce", "910b2",
                  "ranks=3 m=512 n=512 k=256 cores=2 trace=" + work.path("t.json"));
  const trace::Trace trace = trace::read(work.path("t.json"));
  ASSERT_EQ(trace.cores.size(), 3 * 2 * 3);
  EXPECT_EQ(trace.cores.back().name, "rank2.core1.veccore1");
  const trace::Analysis analysis(trace);
  std::set<int> ranks;
  Cycles cycles = 0;
  for (const trace::Step& step : analysis.path) {
    if (step.core >= 0) ranks.insert(trace.cores[step.core].id.rank);
    cycles +=
        step.kind == trace::Step::Kind::launch && step.cycles.begin > 0 ? 0 : step.cycles.size;
  }
  EXPECT_EQ(cycles, report.cycles);
  EXPECT_GT(ranks.size(), 1);
  EXPECT_EQ(analysis.balance.working, 6);
  EXPECT_NEAR(analysis.roofline.value().peak, report.peak_tflops, 1e-6);
}

TEST(DistTile, FollowsItsRules) {
  DistTile tile{{32, 3, 4}, {64, 2, 0}, {1, 4, 0}, 2};
  EXPECT_EQ(to_string(tile),
            "DistTile: {row: {32, 3, 4}, col: {64, 2, 0}, rank: {1, 4, 0}, rankId: 2}; ");
  EXPECT_TRUE(tile.valid());
  EXPECT_EQ(tile.row[3], (Span{96, 4}));
  EXPECT_EQ(tile.col.pieces(), 2);
  EXPECT_THAT([&] { tile.check({101, 128}, 4); }, Refuses("row", "100", "101"));
  tile.rank_id = 4;
  EXPECT_FALSE(tile.valid());
  EXPECT_FALSE(DistTile{}.valid());
  EXPECT_FALSE((DistTile::Triple{4, 0, 0}.valid()));
}

TEST(TileShape, JoinsItsTilesAndForgetsThemAll) {
  const TileShape unset;
  EXPECT_FALSE(unset.vec.valid() || unset.cube.valid() || unset.conv.valid() || unset.dist.valid());
  EXPECT_THAT(
      to_string(unset),
      ::testing::MatchesRegex(
          R"(VecTile: \{\}; CubeTile: .*; ConvTile: .*false\};DistTile: .*rankId: 32767\}; )"));
  TileShape shape{{{1, 8}},
                  {{64, 128}, {64, 256, 0}, {128, 128}, true},
                  {.l1 = {.h_in = 4}},
                  {.rank_id = 0},
                  {100, 200}};
  EXPECT_FALSE(shape.matrix_extents());
  shape.matrix_size.push_back(300);
  EXPECT_EQ(shape.matrix_extents(), (std::array<Index, 3>{100, 200, 300}));
  EXPECT_THAT(to_string(shape),
              AllOf(HasSubstr("{1, 8}; CubeTile"), ::testing::Not(HasSubstr("300"))));
  shape.reset();
  EXPECT_EQ(to_string(shape), to_string(unset));
  EXPECT_TRUE(shape.matrix_size.empty());
}

}  // namespace
}  // namespace cubesim::testing
