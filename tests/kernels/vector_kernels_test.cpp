// The stock kernels that use the vector cores, through the C++ API.

#include <cstring>

#include "kernels/problem.h"
#include "support/refuses.h"
#include "support/stock_run.h"

namespace cubesim::testing {
namespace {

// Makes the parameters of legal problems.
class Dice : public SeededDice {
 public:
  std::string params_for(const std::string& kernel) {
    const std::string dtype = any_of(std::array{"fp16", "bf16", "fp32"});
    const std::string cores = fmt::format("cores={} ", pick(1, 5));
    if (kernel == "matmul_gelu") return cores + gelu(dtype);
    if (kernel == "fixpipe_insert") return cores + insertion(dtype);
    if (kernel == "handoff") return cores + handoff();
    const std::string common = cores + fmt::format("dtype={} ", dtype);
    if (kernel == "attention") return common + attention();
    if (kernel == "to_fractals") return common + fractals();
    return common + rows(kernel);
  }

 private:
  std::string extent(const char* name, Index largest) {
    return fmt::format("{}={} ", name, one_in(6) ? 1 : pick(1, largest));
  }
  std::string perhaps(const std::string& params) { return one_in(2) ? params : ""; }
  std::string extents(std::initializer_list<std::pair<const char*, Index>> largest) {
    std::string params;
    for (const auto& [name, limit] : largest) params += extent(name, limit);
    return params;
  }

  std::string rows(const std::string& kernel) {
    std::string params = perhaps(extent("stages", 3));
    const bool longer_than_ub = one_in(8);
    params += perhaps(
        fmt::format("tile={} ", pick(kernel == "transpose" || longer_than_ub ? 256 : 9, 1500)));
    if (kernel == "elementwise") {
      params += extent("n", 100'000);
      params += perhaps(fmt::format("bank_skew={} ", 32 * pick(0, 15)));
      if (one_in(4)) return params + "op=gelu";
      return params + "op=" +
             any_of(std::array{"add", "sub", "mul", "div", "max", "min", "abs", "relu", "exp", "ln",
                               "sqrt", "rsqrt", "reciprocal"});
    }
    if (kernel == "reduce") params += perhaps("op=max ");
    if (longer_than_ub) return params + fmt::format("rows=2 cols={}", pick(132'000, 140'000));
    return params + (one_in(2) ? extents({{"rows", 1500}, {"cols", 20}})
                               : extents({{"rows", 40}, {"cols", 900}}));
  }

  std::string fractals() {
    std::string params = extents({{"rows", 700}, {"cols", 400}});
    params += perhaps("col_strips=1 ");
    params += perhaps(one_in(4) ? "tile_rows=300 tile_cols=16 " : extent("tile_rows", 30));
    if (params.find("tile_cols") == std::string::npos) params += perhaps("tile_cols=144 ");
    params += extent("stages", 2);
    return params + fmt::format("pad={}", pick(0, 3));
  }

  std::string handoff() {
    const std::string params = extents({{"rounds", 5}, {"rows", 150}, {"cols", 150}});
    return params + perhaps("direction=to_cube");
  }

  std::string attention() {
    std::string params =
        extents({{"batch", 2}, {"heads", 2}, {"seq_q", 150}, {"seq_kv", 200}, {"head_dim", 130}});
    params += perhaps("causal=true ");
    params += perhaps(fmt::format("tile_q={} ", pick(7, 80)));
    params += perhaps(fmt::format("tile_kv={} ", pick(7, 80)));
    params += perhaps(fmt::format("cube_kv={} ", 16 * pick(1, 3)));
    params += perhaps(fmt::format("vector_rows={} ", pick(3, 17)));
    params += perhaps("queue=true ");
    if (one_in(2)) return params + fmt::format("preload={}", pick(0, 5));
    const Index slots = pick(1, 4);
    return params + fmt::format("slots={} preload={}", slots, pick(0, 2 * slots - 1));
  }

  std::string gelu(const std::string& dtype) {
    std::string params = extents({{"m", 300}, {"n", 300}, {"k", 200}});
    for (const char* option : {"bias=true ", "batch=2 ", "C=fp32:row ", "unit_flag=false ",
                               "l1_m=64 l0_m=32 l1_n=32 l0_n=16 "})
      params += perhaps(option);
    return params + fmt::format("A={}:{}", dtype, any_of(std::array{"row", "column", "zN"}));
  }

  std::string insertion(const std::string& dtype) {
    std::string params = extents({{"k", 200}, {"insert_row", 70}, {"insert_col", 70}});
    params += perhaps("dst_rows=400 dst_cols=401 ");
    params += fmt::format("A={}:row ", dtype);
    if (one_in(3)) {
      params += fmt::format("m={} ", 2 * pick(1, 150));
      params += fmt::format("n={} ", 32 * pick(1, 9));
      return params + (one_in(2) ? "split=m" : "split=n");
    }
    params += extents({{"m", 300}, {"n", 300}});
    params += perhaps("relu=true ");
    return params + any_of(std::array{"C=fp32:row", "C=bf16:row", "C=int8:row quant=vector",
                                      "C=u8:row scale=-7.3 offset=100"});
  }
};

struct Subject {
  std::string kernel;
  std::string output;
  std::string small;  // a problem in fp16
};

void PrintTo(const Subject& subject, std::ostream* out) { *out << subject.kernel; }

class StockKernel : public ::testing::TestWithParam<Subject> {};

TEST_P(StockKernel, VerifiesOnRandomProblemsWithAnyThreadsAndTakesTheSameCyclesWithoutData) {
  const Subject& subject = GetParam();
  Dice dice;
  for (int round = 0; round < 40; ++round) {
    const std::string chip = round % 2 == 0 && subject.kernel != "fixpipe_insert" ? "910b2" : "950";
    const std::string params = dice.params_for(subject.kernel);
    SCOPED_TRACE(fmt::format("{} {}", chip, params));
    Problem problem(subject.kernel, chip, params);
    const Report report = problem.run();
    EXPECT_EQ(report.verified, true);
    EXPECT_EQ(faults(report), "");
    if (round >= 10) continue;
    const Report timed = time_kernel(subject.kernel, chip, params);
    EXPECT_EQ(faults(timed), "");
    EXPECT_EQ(timed.cycles, report.cycles);
    Problem threaded(subject.kernel, chip, params, 3);
    EXPECT_EQ(threaded.launch().cycles, report.cycles);
    const Tensor& output = problem[subject.output];
    EXPECT_EQ(std::memcmp(threaded[subject.output].data(), output.data(), output.bytes()), 0);
  }
}

TEST_P(StockKernel, HasAReferenceThatFindsOneElementOffByOnePercent) {
  const Subject& subject = GetParam();
  Problem problem(subject.kernel, "950", subject.small);
  ASSERT_EQ(problem.run().verified, true);
  const std::vector<float> right = problem[subject.output].values();
  const auto largest = std::ranges::max_element(right) - right.begin();
  for (const auto& [index, value] : {std::pair{largest, right[largest] * 1.01F},
                                     {largest, right[largest] * 0.99F},
                                     {0, NAN},
                                     {std::ssize(right) - 1, right.back() + right[largest]}}) {
    std::vector<float> wrong = right;
    wrong[index] = value;
    problem.edit(subject.output).assign(wrong);
    EXPECT_EQ(problem.verify().verified, false) << index << " " << value;
  }
}

TEST_P(StockKernel, RunsOrIsRefusedWithASmallUb) {
  const Subject& subject = GetParam();
  for (const std::string chip : {"910b2", "950"}) {
    for (const Index bytes : {1024, 4096, 16384, 65536}) {
      try {
        EXPECT_EQ(faults(time_kernel(subject.kernel, chip,
                                     fmt::format("{} chip.buffers.ub={}", subject.small, bytes))),
                  "")
            << chip << " " << bytes;
      } catch (const RequestError& refusal) {
        EXPECT_THAT(refusal.what(), ::testing::HasSubstr("UB"));
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(
    Vector, StockKernel,
    ::testing::Values(Subject{"copy", "y", "rows=70 cols=300"},
                      Subject{"elementwise", "z", "n=90000"},
                      Subject{"reduce", "y", "rows=70 cols=300"},
                      Subject{"softmax", "y", "rows=70 cols=300"},
                      Subject{"layernorm", "y", "rows=70 cols=300"},
                      Subject{"transpose", "y", "rows=70 cols=300"},
                      Subject{"to_fractals", "y", "rows=70 cols=300"},
                      Subject{"handoff", "c", "rounds=3 rows=20 cols=40 direction=to_cube"},
                      Subject{"fixpipe_insert", "c", "m=130 n=140 k=50 insert_row=40 dst_cols=150"},
                      Subject{"matmul_gelu", "c", "m=130 n=140 k=50"},
                      Subject{"attention", "o", "heads=2 seq_q=70 seq_kv=150 head_dim=40"}),
    ::testing::PrintToStringParamName());

TEST(VectorKernels, CopyRowsThatLieFurtherApartThanTheGapFieldHolds) {
  EXPECT_EQ(faults(time_kernel("copy", "910b2", "cores=1 rows=3 cols=5 stride=3000000000")), "");
}

TEST(VectorKernels, FillUbWithTilesThatLeaveNoRoomForGaps) {
  for (const auto& [chip, params] : {std::pair{"950", "tile=20992"},
                                     {"910b1", "tile=16384"},
                                     {"910b1", "tile=16256 bank_skew=256"},
                                     {"910b1", "tile=10912 stages=3"}})
    EXPECT_EQ(faults(time_kernel("elementwise", chip, params)), "") << params;
}

TEST(VectorKernels, TakeLongerWithBuffersThatShareBanks) {
  const auto cycles = [](const char* kernel, const std::string& params) {
    return time_kernel(kernel, "910b2", "cores=1 stages=1 " + params).cycles;
  };
  // Each is one tile, of 128 repeats. Two reads of a group take two turns, and eight writes eight.
  const std::string sum = "n=16384 tile=16384";
  EXPECT_NEAR(cycles("elementwise", sum + " bank_skew=0") - cycles("elementwise", sum), 128, 1);
  const std::string square = "rows=128 cols=128";
  EXPECT_NEAR(cycles("to_fractals", square + " pad=0") - cycles("to_fractals", square), 7 * 128, 1);
}

TEST(MixedKernels, HandOffEachRoundThroughGmOnBothGenerations) {
  constexpr Index kTileBytes = Index{128} * 128 * 2;
  for (const char* chip : {"910b2", "950"}) {
    const auto round_bytes = [&](const std::string& params) {
      return time_kernel("handoff", chip, params + " cores=1 rounds=3").gm_bytes -
             time_kernel("handoff", chip, params + " cores=1 rounds=2").gm_bytes;
    };
    EXPECT_EQ(round_bytes("direction=to_vectors"), 2 * kTileBytes);
    EXPECT_EQ(round_bytes("direction=to_cube"), 4 * kTileBytes);
  }
}

TEST(MixedKernels, AttentionCutsStepsThatAreTooWideForTheBuffers) {
  for (const char* chip : {"910b2", "950"}) {
    for (const char* schedule : {"tile_kv=256 preload=4 slots=8 queue=true",
                                 "tile_kv=512 preload=3", "tile_kv=256 causal=true"}) {
      Problem problem("attention", chip,
                      fmt::format("cores=1 heads=1 seq_q=256 seq_kv=2400 tile_q=128 {}", schedule));
      const Report report = problem.run();
      EXPECT_EQ(report.verified, true) << chip << " " << schedule;
      EXPECT_EQ(faults(report), "");
    }
  }
}

TEST(MixedKernels, HandOverThroughGmOnA2AndThroughUbOnThe950) {
  constexpr Index kMatrix = Index{64} * 64;
  const auto gm_bytes = [](const char* kernel, const char* chip, const char* params) {
    return time_kernel(kernel, chip, params).gm_bytes;
  };
  // A tile that goes through GM is written once and read once.
  const char* product = "cores=1 m=64 n=64 k=64";
  EXPECT_EQ(gm_bytes("matmul_gelu", "950", product), 3 * kMatrix * 2);
  EXPECT_EQ(gm_bytes("matmul_gelu", "910b2", product), 3 * kMatrix * 2 + 2 * kMatrix * 4);
  const char* head = "cores=1 heads=1 seq_q=64 seq_kv=64 head_dim=64";
  EXPECT_EQ(gm_bytes("attention", "950", head), 4 * kMatrix * 2);
  EXPECT_EQ(gm_bytes("attention", "910b2", head), 4 * kMatrix * 2 + 2 * kMatrix * (4 + 2 + 4));
}

}  // namespace
}  // namespace cubesim::testing
