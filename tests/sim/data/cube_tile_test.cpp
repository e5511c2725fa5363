#include "cubesim/sim/config/chip.h"
#include "support/refuses.h"

namespace cubesim::testing {
namespace {

CubeProblem problem(const char* a = "fp16:row", const char* b = "fp16:row",
                    const char* c = "fp32:row") {
  return {parse_format(a), parse_format(b), parse_format(c)};
}

auto checking(const CubeTile& tile, const CubeProblem& operands = problem()) {
  return [=] { tile.check(operands, load_chip("910b2").cube_buffers()); };
}

TEST(CubeTile, PrintsOnOneLineWithBTakingTheDepthOfA) {
  EXPECT_EQ(to_string(CubeTile({32, 96}, {16, 48}, {64, 128}, true)),
            "CubeTile: {m: {32, 96}, k: {16, 48, 48}, n: {64, 128}, enableSplitK: 1}; ");
}

TEST(CubeTile, IsValidOnceEveryExtentIsPositive) {
  EXPECT_FALSE(CubeTile().valid());
  EXPECT_FALSE(CubeTile({1, 1}, {1, 1, -1}, {1, 1}).valid());
  EXPECT_TRUE(CubeTile({1, 1}, {1, 1}, {1, 1}).valid());
}

TEST(CubeTile, L0MustDivideL1ExceptAlongK) {
  EXPECT_NO_THROW(checking({{7, 21}, {48, 64, 100}, {16, 32}})());
  EXPECT_THAT(checking({{32, 48}, {16, 16}, {16, 16}}), Refuses("l0_m = 32", "48"));
  EXPECT_THAT(checking({{16, 16}, {16, 16}, {32, 16}}), Refuses("l0_n = 32", "16"));
  EXPECT_THAT(checking({{16, 16}, {32, 16, 32}, {16, 16}}), Refuses("l1_k = 16"));
  EXPECT_THAT(checking({{16, 16}, {32, 32, 16}, {16, 16}}), Refuses("l1_kb = 16"));
}

TEST(CubeTile, ExtentsMustSuitTheOperands) {
  const CubeProblem bytes = problem("int8:row", "int8:row", "int32:row");
  EXPECT_THAT(checking({{16, 16}, {24, 24}, {16, 16}}), Refuses("l0_k = 24", "16"));
  EXPECT_THAT(checking({{16, 16}, {16, 16}, {8, 8}}, problem("fp32:row", "fp32:row")),
              Refuses("l0_n = 8"));
  EXPECT_THAT(checking({{16, 16}, {48, 48}, {32, 32}}, bytes), Refuses("l0_k = 48", "32"));
  EXPECT_THAT(checking({{8, 8}, {16, 16}, {16, 16}}, problem("fp16:column")), Refuses("l0_m = 8"));
  EXPECT_THAT(checking({{16, 16}, {16, 24}, {16, 16}}, problem("fp16:zN")), Refuses("l1_k = 24"));
}

TEST(CubeTile, FitsExactlyOrNamesTheBufferAndTheBytes) {
  EXPECT_NO_THROW(checking({{128, 128}, {128, 1024, 512}, {256, 256}})());
  EXPECT_THAT(checking({{128, 128}, {128, 1025, 512}, {256, 256}}),
              Refuses("L1 needs 528384 B and has 524288 B"));
  EXPECT_THAT(checking({{129, 129}, {16, 16}, {256, 256}}),
              Refuses("L0C needs 147456 B and has 131072 B"));
  EXPECT_THAT(checking({{256, 256}, {144, 144}, {16, 16}}),
              Refuses("L0A needs 73728 B and has 65536 B"));
  CubeProblem tables = problem();
  tables.bias = tables.per_column_scale = true;
  EXPECT_NO_THROW(checking({{16, 16}, {16, 16}, {256, 256}}, tables)());
  EXPECT_THAT(checking({{16, 16}, {16, 16}, {272, 272}}, tables),
              Refuses("BT needs 1088 B", "FB needs 2176 B"));
}

TEST(CubeTile, SplitKNeedsPlainSums) {
  const CubeTile tile({16, 16}, {16, 16}, {16, 16}, true);
  EXPECT_NO_THROW(checking(tile)());
  for (const char* c : {"fp16:row", "fp32:zN"})
    EXPECT_THAT(checking(tile, problem("fp16:row", "fp16:row", c)), Refuses("split_k", c));
  for (const auto option : {&CubeProblem::bias, &CubeProblem::scale, &CubeProblem::relu}) {
    CubeProblem operands = problem();
    operands.*option = true;
    EXPECT_THAT(checking(tile, operands), Refuses("split_k"));
  }
}

}  // namespace
}  // namespace cubesim::testing
