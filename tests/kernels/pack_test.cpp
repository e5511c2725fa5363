#include <cstring>

#include "cubesim/sim/data/packing.h"
#include "kernels/problem.h"
#include "support/refuses.h"
#include "support/stock_run.h"

namespace cubesim::testing {
namespace {

TEST(Pack, RandomCasesMatchTheHostAndTakeTheSameCyclesWithoutData) {
  SeededDice dice;
  for (int round = 0; round < 200; ++round) {
    const std::string chip = round % 2 == 0 ? "910b2" : "950";
    const std::string dtype =
        dice.any_of(std::array{"u8", "int8", "int16", "int32", "fp16", "bf16", "fp32"});
    // Some have tiles that are larger than UB.
    const Index largest = round % 20 < 2 ? 900 : 120;
    const Shape shape{dice.pick(1, largest), dice.pick(1, largest)};
    const auto format = dice.one_in(2) ? PackFormat::k4m4 : PackFormat::kn4;
    const Index vector_len = 4 * dice.pick(1, 4);
    const bool unpack = dice.one_in(2);
    std::string tiling;
    for (Index steps = dice.pick(0, 3); steps > 0; --steps) {
      tiling += dice.one_in(2) ? "0:" : "1:";
      tiling += std::to_string(dice.pick(largest / 60, largest / 2));
      if (dice.one_in(2)) tiling += ":reverse";
      if (steps > 1) tiling += ',';
    }
    if (tiling.empty()) tiling = "none";
    std::string params = fmt::format(
        "dtype={} rows={} cols={} format={} vector_len={} tiling={} unpack={}", dtype, shape.rows,
        shape.cols, pack_format_names()[static_cast<int>(format)], vector_len, tiling, unpack);
    if (dice.one_in(2)) params += fmt::format(" cores={}", dice.pick(1, 5));
    if (dice.one_in(3)) params += fmt::format(" stages={}", dice.pick(1, 4));
    if (dice.one_in(3)) params += fmt::format(" tile={}", dice.pick(2048, 4500));
    SCOPED_TRACE(fmt::format("{} {}", chip, params));

    Problem problem("pack", chip, params);
    const Report report = problem.run();
    ASSERT_EQ(faults(report), "");
    EXPECT_EQ(report.verified, true);
    EXPECT_EQ(time_kernel("pack", chip, params).cycles, report.cycles);

    const Packing packing(shape, format, vector_len, parse_tiling(tiling));
    std::vector<std::byte> expected(problem["x"].bytes());
    (packing.*(unpack ? &Packing::unpack : &Packing::pack))(expected.data(), problem["x"].data(),
                                                            size_of(parse_dtype(dtype)));
    EXPECT_EQ(std::memcmp(problem["y"].data(), expected.data(), expected.size()), 0);
  }
}

TEST(Pack, TheReferenceRejectsAnUnpackedResult) {
  Problem problem("pack", "910b2", "rows=8 cols=8");
  ASSERT_EQ(problem.run().verified, true);
  problem.edit("y").assign(problem["x"].values());
  EXPECT_EQ(problem.verify().verified, false);
}

TEST(Pack, OneTileIsSpreadOverTheCores) {
  for (const std::string format : {"format=k4m4", "format=kn4"}) {
    EXPECT_LT(4 * time_kernel("pack", "910b2", format + " cores=8").cycles,
              time_kernel("pack", "910b2", format + " cores=1").cycles);
  }
}

TEST(Pack, BadRequestsAreNamed) {
  const auto timing = [](const char* params) {
    return [=] { return time_kernel("pack", "910b2", params); };
  };
  EXPECT_THAT(timing("format=mk"), Refuses("'mk'"));
  EXPECT_THAT(timing("vector_len=6"), Refuses("vector_len is 6"));
  EXPECT_THAT(timing("tiling=2:8"), Refuses("axis 2"));
  EXPECT_THAT(timing("dtype=u64"), Refuses("u64"));
  EXPECT_THAT(timing("tile=1023"), Refuses("tile is 1023", "1024"));
  EXPECT_THAT(timing("tile=65536"), Refuses("does not fit", "UB"));
}

}  // namespace
}  // namespace cubesim::testing
