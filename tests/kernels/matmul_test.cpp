#include "kernels/problem.h"
#include "support/arithmetic.h"
#include "support/refuses.h"
#include "support/stock_run.h"

namespace cubesim::testing {
namespace {

using ::testing::HasSubstr;

constexpr std::array kLayouts{
    "row", "column", "zN", "nZ", "zZ", "nN", "padding_row_major", "padding_column_major"};
constexpr std::array kOperandTypes{"fp16", "bf16", "fp32", "int8"};

class Product : public Problem {
 public:
  Product(const std::string& chip, const std::string& params, int threads = 1)
      : Problem("matmul", chip, params, threads) {}
  void set_to_ones() {
    for (const char* name : {"a", "b"})
      edit(name).assign(std::vector<float>(edit(name).rows() * edit(name).cols(), 1));
  }
};

// Makes the parameters of legal problems.
class Dice : public SeededDice {
 public:
  std::string operands(const std::string& dtype, Index largest) {
    std::string params;
    for (const char* extent : {"m", "n", "k"})
      params += fmt::format("{}={} ", extent, one_in(6) ? 1 : pick(2, largest));
    for (const char* operand : {"A", "B"})
      params += fmt::format("{}={}:{} ", operand, dtype, any_of(kLayouts));
    return params;
  }

  // Some of the parameters of one tiling that fits.
  std::string tiles() {
    const Index m = 32 * pick(1, 2), n = 32 * pick(1, 2), k = 32 * pick(1, 2);
    return some_of({{"l0_m", m},
                    {"l0_n", n},
                    {"l0_k", k},
                    {"l1_m", m * pick(1, 2)},
                    {"l1_n", n * pick(1, 2)},
                    {"l1_k", k + 32 * pick(0, 2)},
                    {"l1_kb", k + 32 * pick(0, 2)},
                    {"l1_stages", pick(1, 3)},
                    {"l0_stages", pick(1, 3)},
                    {"l0c_stages", pick(1, 2)}});
  }

  std::string schedule() {
    const std::string order =
        any_of(std::array{"linear", "swizzle:2:0", "swizzle:3:1", "grid:2x3"});
    return fmt::format("order={} ", order) +
           some_of({{"preload", 1},
                    {"shuffle_k", 1},
                    {"unit_flag", 0},
                    {"batch", 2},
                    {"cores", order == "grid:2x3" ? 6 : pick(1, 5)}});
  }

  std::string output(const std::string& dtype, bool is_950) {
    const std::string sums = dtype == "int8" ? "int32" : "fp32";
    std::string layout = any_of(std::array{"row", "padding_row_major", is_950 ? "column" : "row"});
    if (one_in(4)) return fmt::format("C={}:{} split_k={} ", sums, layout, pick(2, 5));
    const std::string to = any_of(std::array<std::string, 4>{sums, "fp16", "int8", "u8"});
    if (to != "int32" && one_in(3)) layout = "zN";
    std::string params = fmt::format("C={}:{} ", to, layout) + some_of({{"bias", 1}, {"relu", 1}});
    if (to == sums || (to == "fp16" && sums == "fp32")) return params;
    if (one_in(2)) return params + "quant=vector ";
    return params + fmt::format("scale={} offset={} ", dtype == "int8" ? 0.001 : 9.3,
                                to == "fp16" ? 0 : pick(-9, 99));
  }

 private:
  std::string some_of(std::initializer_list<std::pair<const char*, Index>> values) {
    std::string params;
    for (const auto& [name, value] : values)
      params += one_in(2) ? fmt::format("{}={} ", name, value) : "";
    return params;
  }
};

TEST(Matmul, RandomProblemsVerifyAndTakeTheSameCyclesWithoutData) {
  Dice dice;
  for (int round = 0; round < 450; ++round) {
    const std::string chip = round % 2 == 0 ? "910b2" : "950";
    const std::string dtype = dice.any_of(kOperandTypes);
    std::string params = dice.operands(dtype, 300);
    params += dice.tiles();
    params += dice.schedule();
    params += dice.output(dtype, chip == "950");
    if (round >= 300) params += "tail=balanced ";
    if (dtype == "fp32" && dice.one_in(2)) params += "hf32=1";
    SCOPED_TRACE(fmt::format("{} {}", chip, params));
    Report report;
    EXPECT_NO_THROW(report = Product(chip, params).run());
    EXPECT_EQ(faults(report), "");
    if (!report.finished) continue;
    EXPECT_EQ(report.verified, true);
    EXPECT_EQ(time_kernel("matmul", chip, params).cycles, report.cycles);
  }
}

// 144 by 128 in units of 16 is 80 and 64, and so is 144 by 80 with a short tail.
TEST(Matmul, ABalancedTailRunsLikeTheTilesThatItCuts) {
  for (const std::string axis :
       {"m=144 n=64 k=64 l1_m=", "m=64 n=144 k=64 l1_n=", "m=64 n=64 k=144 l0_k=16 l1_k="}) {
    const auto cycles = [&](const char* rest) {
      return time_kernel("matmul", "910b2", "cores=2 " + axis + rest).cycles;
    };
    EXPECT_EQ(cycles("128 tail=balanced"), cycles("80")) << axis;
    EXPECT_NE(cycles("128 tail=balanced"), cycles("128")) << axis;
  }
}

TEST(Matmul, ABalancedTailTakesTilesThatAreNotWholeFractals) {
  const std::string problem = "tail=balanced m=101 n=75 k=93 l1_m=24 l1_n=32 l1_k=40 ";
  for (const char* chip : {"910b2", "950"}) {
    for (const char* more : {"shuffle_k=1", "C=fp16:padding_row_major", "C=fp32:row split_k=2"})
      EXPECT_EQ(faults(Product(chip, problem + more).run()), "") << chip << ' ' << more;
    EXPECT_EQ(faults(Problem("matmul_gelu", chip, problem).run()), "") << chip;
  }
  EXPECT_THAT([&] { time_kernel("matmul", "910b2", problem + "A=fp16:padding_row_major"); },
              Refuses("24x40", "multiple of 16"));
}

TEST(Matmul, EveryPairOfLayoutsMatchesThreeLoops) {
  Dice dice;
  for (std::size_t round = 0; round < 2 * kLayouts.size() * kLayouts.size(); ++round) {
    const std::string dtype = dice.any_of(kOperandTypes);
    const Index m = dice.pick(1, 50), n = dice.pick(1, 50), k = dice.pick(1, 90);
    const std::string params = fmt::format(
        "m={} n={} k={} A={}:{} B={}:{} C={}:row bias=1 l1_m=32 l1_n=32 l1_k=64 l0_k=32", m, n, k,
        dtype, kLayouts[round / 2 % 8], dtype, kLayouts[round / 16],
        dtype == "int8" ? "int32" : "fp32");
    Product product(round % 2 == 0 ? "910b2" : "950", params);
    ASSERT_EQ(faults(product.launch()), "") << params;
    const std::vector<float> a = product["a"].values(), b = product["b"].values();
    for (Index at = 0; at < m * n; ++at) {
      double sum = product["bias"].at(0, at % n);
      for (Index p = 0; p < k; ++p) sum += double{a[at / n * k + p]} * b[p * n + at % n];
      ASSERT_NEAR(product["c"].at(at / n, at % n), sum, dtype == "int8" ? 0 : 2e-5) << params;
    }
  }
}

TEST(Matmul, EachOutputFormatVerifiesOrIsRefusedByName) {
  for (const char* chip : {"910b2", "950"}) {
    for (const std::string layout : kLayouts) {
      for (const char* output : {"C=fp16:", "C=fp32:", "scale=4 C=int8:", "A=int8:row C=int32:"}) {
        const std::string params =
            fmt::format("m=70 n=83 k=40 l1_m=64 l1_n=64 l0_m=32 {}{}", output, layout);
        try {
          EXPECT_EQ(faults(Product(chip, params).run()), "") << chip << " " << params;
        } catch (const RequestError& error) {
          EXPECT_NE(layout, "row");
          EXPECT_THAT(error.what(), ::testing::StartsWith("C: "));
        }
      }
    }
  }
}

TEST(Matmul, TilesNeedNotBeWholeFractals) {
  for (const char* chip : {"910b2", "950"}) {
    for (const std::string dtype : kOperandTypes) {
      for (const char* tile :
           {"l1_m=1", "l1_m=21 l0_m=7", "l1_m=40 l0_m=20 l1_k=40", "l1_k=77 shuffle_k=1 l1_m=8",
            "l1_k=50 B=@:column l1_m=3", "l1_k=45 A=@:column"}) {
        std::string params = fmt::format("m=45 n=70 k=170 A={}:row {}", dtype, tile);
        if (const auto at = params.find('@'); at != std::string::npos) params.replace(at, 1, dtype);
        EXPECT_EQ(faults(Product(chip, params).run()), "") << chip << " " << params;
      }
    }
  }
}

TEST(Matmul, BytesDependOnNeitherThreadsNorSimd) {
  for (const char* format :
       {"A=fp16:row", "A=fp32:column", "A=bf16:zN C=fp32:row split_k=3", "A=int8:row"}) {
    std::vector<std::string> results;
    on_every_simd_target([&] {
      for (const int threads : {1, 3}) {
        Product product("910b2", fmt::format("m=200 n=270 k=300 {}", format), threads);
        EXPECT_EQ(faults(product.launch()), "");
        results.emplace_back(reinterpret_cast<const char*>(product["c"].data()),
                             product["c"].bytes());
        EXPECT_TRUE(results.back() == results.front()) << format << ", " << threads << " threads";
      }
    });
  }
}

TEST(Matmul, ExtentsMayPassTheInstructionFields) {
  for (const char* chip : {"910b2", "950"}) {
    for (const char* params :
         {"m=3 n=5 k=70001 B=fp16:column", "m=3 n=70001 k=5", "m=70001 n=3 k=5 A=fp16:column",
          "m=17 n=17 k=70001 A=int8:zZ B=int8:nN", "m=17 n=17 k=70001 A=fp32:nZ B=fp32:zN",
          "m=1100000 n=17 k=17 A=fp16:zN C=fp16:zN", "m=1 n=16 k=20000 l1_k=4096 l0_k=1024"}) {
      EXPECT_EQ(faults(Product(chip, params).run()), "") << chip << " " << params;
    }
  }
}

TEST(Matmul, DefaultsFitAroundWhateverIsGiven) {
  for (const std::string& chip : stock_chip_names()) {
    for (const char* dtype : kOperandTypes) {
      for (const char* given : {"bias=0",
                                "l1_m=512",
                                "l1_n=1024",
                                "l1_k=1024",
                                "l1_kb=32",
                                "l1_kb=1024",
                                "l0_m=512",
                                "l0_n=256",
                                "l0_k=512",
                                "l0c_stages=4",
                                "l1_stages=3 l0_stages=3",
                                "bias=0 l1_stages=4 l0_stages=4",
                                "l1_m=5000",
                                "l1_m=1001",
                                "l1_kb=100",
                                "C=int8:padding_row_major:5x32",
                                "l1_m=256 l1_n=256",
                                "l1_n=512 bias=1",
                                "l0_k=256 l1_kb=256",
                                "l1_m=48 l1_n=96"}) {
        const std::string params = fmt::format(
            "m=300 n=600 k=1100 cores=2 A={}:row bias=1 C=int8:row quant=vector {}", dtype, given);
        Report report;
        EXPECT_NO_THROW(report = time_kernel("matmul", chip, params)) << chip << " " << params;
        EXPECT_EQ(faults(report), "") << chip << " " << params;
      }
    }
  }
}

TEST(Matmul, RefusesWhatItsScheduleCannotDoInTermsOfItsParameters) {
  for (const auto& item : {std::pair{"bias=1 l1_stages=4", "l1_stages"},
                           {"bias=1 l0_stages=4", "l0_stages"},
                           {"A=fp16:padding_row_major:16x16 l1_k=20", "l1_k = 20"},
                           {"B=fp16:padding_column_major:16x64 l1_k=20", "l1_kb = 20"},
                           {"A=fp16:padding_row_major:16x8", "columns = 8"},
                           {"C=fp16:padding_row_major:5x16 unit_flag=1", "unit_flag"}}) {
    EXPECT_THAT([&] { Product("910b2", item.first); }, Refuses(item.second));
  }
}

void expect_k_from_ones(const std::string& params, float k) {
  Product product("910b2", params);
  product.set_to_ones();
  EXPECT_EQ(faults(product.run()), "") << params;
  EXPECT_THAT(product["c"].values(), ::testing::Each(k)) << params;
}

TEST(Matmul, ATileThatFillsItsBuffersExactlyRuns) {
  expect_k_from_ones("m=64 n=512 k=128 l0_m=64 l0_n=128 l0_k=128 l0_stages=2", 128);
  expect_k_from_ones("m=256 n=128 k=128 l0_m=256 l0_n=128 l0_k=128 l0_stages=1", 128);
  expect_k_from_ones("m=128 n=128 k=1024 l1_m=128 l1_n=128 l1_k=512 l1_stages=2", 1024);
}

TEST(Matmul, ATileThatDoesNotFitIsRefusedEvenForASmallProblem) {
  for (const char* problem : {"m=64 n=512 k=128", "m=1 n=1 k=1"}) {
    const auto plan = [&] {
      Product("910b2", fmt::format("{} l0_m=64 l0_n=512 l0_k=128", problem));
    };
    EXPECT_THAT(plan, Refuses("L0B needs 131072 B and has 65536 B"));
    EXPECT_THAT(plan, ::testing::Not(Refuses("L0C")));
  }
}

TEST(Matmul, AShortLastKStepIgnoresStaleData) {
  expect_k_from_ones("m=64 n=128 k=200 l1_k=128 l0_k=128", 200);
  expect_k_from_ones("m=64 n=128 k=80 A=int8:row l1_k=48", 80);
}

TEST(Matmul, ManySmallMmadsRun) {
  const std::string params = "m=256 n=256 k=256 l1_m=16 l1_n=16 l1_k=16 cores=1";
  expect_k_from_ones(params, 256);
  struct : Observer {
    void record(const Event& event) override {
      mmads += event.instruction.name() == "mmad" ? 1 : 0;
    }
    Index mmads = 0;
  } counter;
  Product("910b2", params).launch({.observer = &counter});
  EXPECT_EQ(counter.mmads, 16 * 16 * 16);
}

TEST(MatmulReference, RejectsNaN) {
  Product product("910b2", "m=20 n=20 k=20 C=fp32:row");
  ASSERT_EQ(product.run().verified, true);
  const float nan = NAN;
  product.edit("c").write({3, 1}, {4, 1}, &nan);
  EXPECT_THAT(faults(product.verify()),
              ::testing::AllOf(HasSubstr("1 of 400"), HasSubstr("c[3, 4] is nan")));
}

TEST(MatmulReference, NoticesOneDroppedKStep) {
  for (const char* dtype : kOperandTypes) {
    for (const Index k : {64, 4096, 131072}) {
      Product product("910b2", fmt::format("m=16 n=32 k={} A={}:row", k, dtype));
      // Zeros in sixteen rows of B give the product that lacks that step.
      const std::vector<float> whole = product["b"].values();
      std::vector<float> holed = whole;
      std::fill_n(holed.begin() + k / 2 * 32, 16 * 32, 0.0F);
      product.edit("b").assign(holed);
      EXPECT_EQ(product.run().verified, true) << dtype << ", k = " << k;
      product.edit("b").assign(whole);
      EXPECT_EQ(product.verify().verified, false) << dtype << ", k = " << k;
    }
  }
}

TEST(MatmulReference, RejectsUnwrittenOutputEvenIfItsBytesAreRight) {
  Device device;
  const auto kernel = kernel_with("matmul", "m=1 n=1 k=1 A=int8:row");
  const Global a = device.allocate("a", {{DType::int8}, {1, 1}});
  const Global b = device.allocate("b", {{DType::int8}, {1, 1}});
  const Global c = device.allocate("c", {{DType::int32}, {1, 1}});
  device.write(a).assign(std::vector<float>{1});
  device.write(b).assign(std::vector{static_cast<float>(device.read(c).at(0, 0))});
  const Plan plan = kernel->make_plan(device.chip(), {});
  struct : Kernel {
    void plan(Plan& /*plan*/) override {}
    void run(Core& /*core*/) const override {}
  } idle;
  idle.cores.default_to(1);
  Report report = device.launch(idle, plan, {{"a", a}, {"b", b}, {"c", c}});
  device.verify(*kernel, report);
  EXPECT_EQ(report.verified, false);
  EXPECT_THAT(faults(report), HasSubstr("c[0, 0] was never written"));
}

}  // namespace
}  // namespace cubesim::testing
