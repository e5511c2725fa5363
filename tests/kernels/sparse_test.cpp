#include <cmath>

#include "cubesim/sim/support/output_file.h"
#include "problem.h"
#include "support/command.h"
#include "support/refuses.h"
#include "support/stock_run.h"

namespace cubesim::testing {
namespace {

using ::testing::HasSubstr;

constexpr std::array kChips{"910b2", "950"};
constexpr std::array kTriangles{"none", "zero_upper", "zero_lower"};
constexpr std::array kDensities{"0", "0.2", "0.5", "0.5", "0.8", "1"};
constexpr int kCases = 40;

bool is_zeroed(const std::string& triangle, Index row, Index col) {
  return (triangle == "zero_upper" && col > row) || (triangle == "zero_lower" && col < row);
}

// The elements of the whole matrix that `blocks` stands for.
class Sparse {
 public:
  Sparse(const Tensor& mask, const Tensor& blocks)
      : blocks_(blocks), block_(blocks.spec().matrix()), across_(mask.cols()) {
    Index count = 0;
    for (const float entry : mask.values()) ids_.push_back(entry != 0 ? count++ : -1);
  }
  bool has(Index row, Index col) const { return id(row, col) >= 0; }
  double at(Index row, Index col) const {
    return has(row, col)
               ? blocks_.at(id(row, col) * block_.rows + row % block_.rows, col % block_.cols)
               : 0;
  }

 private:
  Index id(Index row, Index col) const {
    return ids_[row / block_.rows * across_ + col / block_.cols];
  }

  const Tensor& blocks_;
  Shape block_;
  Index across_;
  std::vector<Index> ids_;
};

double rounding_of(const Tensor& output) {
  const DType dtype = output.spec().dtype();
  return dtype == DType::bf16 ? 0x1p-8 : dtype == DType::fp16 ? 0x1p-11 : 0;
}

// Of a random case: a grid of blocks, mostly of whole fractals.
struct Grid {
  explicit Grid(SeededDice& dice) {
    const auto extent = [&] { return dice.one_in(3) ? dice.pick(1, 40) : 16 * dice.pick(1, 3); };
    block = {extent(), extent()};
    shape = {block.rows * dice.pick(1, 4), block.cols * dice.pick(1, 5)};
    params = fmt::format("block_rows={} block_cols={} density={}", block.rows, block.cols,
                         dice.any_of(kDensities));
    params += fmt::format(" cores={}", dice.pick(1, 5));
  }
  Shape block;
  Shape shape;
  std::string params;
};

std::string product_params(SeededDice& dice) {
  const std::string dtype = dice.any_of(std::array{"fp16", "bf16", "fp32", "int8"});
  std::string params = "dtype=" + dtype;
  if (dtype != "int8" && dice.one_in(3))
    params += " out_dtype=" + dice.any_of(std::array{"fp16", "bf16", "fp32"});
  for (const char* extent : {"l1_m", "l1_n", "l1_k"}) {
    if (dice.one_in(2)) params += fmt::format(" {}={}", extent, dice.pick(5, 40));
  }
  if (dice.one_in(2)) params += fmt::format(" l1_stages={}", dice.pick(1, 4));
  if (dice.one_in(3)) params += " l0c_stages=1";
  return params;
}

template <class Term>
void expect_sum(double actual, const Tensor& output, Index count, Term term) {
  double sum = 0;
  for (Index i = 0; i < count; ++i) sum += term(i);
  ASSERT_NEAR(actual, sum, std::abs(sum) * rounding_of(output) + 1e-4);
}

TEST(SparseMatmul, RandomCasesMatchANaiveProduct) {
  SeededDice dice;
  for (int i = 0; i < 2 * kCases && !HasFailure(); ++i) {
    const Grid grid(dice);
    const bool turned = dice.one_in(2);
    const Shape b_shape = turned ? grid.shape.transposed() : grid.shape;
    const Index m = dice.pick(1, 50);
    const std::string params = fmt::format("m={} k={} n={} transpose_b={} {} {}", m, b_shape.rows,
                                           b_shape.cols, turned, grid.params, product_params(dice));
    SCOPED_TRACE(fmt::format("{} {}", kChips[i % 2], params));
    Problem problem("sparse_matmul", kChips[i % 2], params);
    const Report report = problem.run();
    ASSERT_EQ(faults(report), "");
    EXPECT_EQ(report.verified, true);
    const Sparse b(problem["mask"], problem["blocks"]);
    const Tensor& a = problem["a"];
    const Tensor& c = problem["c"];
    for (Index at = 0; at < m * b_shape.cols && !HasFailure(); at += 7) {
      const Index row = at / b_shape.cols;
      const Index col = at % b_shape.cols;
      expect_sum(c.at(row, col), c, b_shape.rows,
                 [&](Index k) { return a.at(row, k) * (turned ? b.at(col, k) : b.at(k, col)); });
    }
  }
}

TEST(SampledMatmul, RandomCasesMatchANaiveProduct) {
  SeededDice dice;
  for (int i = 0; i < 2 * kCases && !HasFailure(); ++i) {
    const Grid grid(dice);
    const bool turned = dice.one_in(2);
    const std::string triangle = dice.any_of(kTriangles);
    const Index depth = dice.pick(1, 90);
    const std::string params =
        fmt::format("m={} n={} k={} transpose_b={} triangle={} {} {}", grid.shape.rows,
                    grid.shape.cols, depth, turned, triangle, grid.params, product_params(dice));
    SCOPED_TRACE(fmt::format("{} {}", kChips[i % 2], params));
    Problem problem("sampled_matmul", kChips[i % 2], params);
    ASSERT_EQ(faults(problem.run()), "");
    const Sparse c(problem["mask"], problem["blocks"]);
    const Tensor& a = problem["a"];
    const Tensor& b = problem["b"];
    for (Index at = 0; at < grid.shape.rows * grid.shape.cols && !HasFailure(); at += 7) {
      const Index row = at / grid.shape.cols;
      const Index col = at % grid.shape.cols;
      const bool is_live = c.has(row, col) && !is_zeroed(triangle, row, col);
      expect_sum(c.at(row, col), problem["blocks"], is_live ? depth : 0,
                 [&](Index k) { return a.at(row, k) * (turned ? b.at(col, k) : b.at(k, col)); });
    }
  }
}

TEST(SparseSoftmax, RandomCasesMatchANaiveSoftmax) {
  SeededDice dice;
  for (int i = 0; i < 2 * kCases && !HasFailure(); ++i) {
    const Grid grid(dice);
    const std::string triangle = dice.any_of(kTriangles);
    std::string params =
        fmt::format("rows={} cols={} triangle={} {} dtype={}", grid.shape.rows, grid.shape.cols,
                    triangle, grid.params, dice.any_of(std::array{"fp16", "bf16", "fp32"}));
    if (dice.one_in(2)) params += fmt::format(" tile={}", dice.pick(10, 200));
    params += fmt::format(" stages={}", dice.pick(1, 3));
    SCOPED_TRACE(fmt::format("{} {}", kChips[i % 2], params));
    Problem problem("sparse_softmax", kChips[i % 2], params);
    ASSERT_EQ(faults(problem.run()), "");
    const Sparse x(problem["mask"], problem["blocks"]);
    const Sparse y(problem["mask"], problem["y"]);
    const double rounding = rounding_of(problem["y"]) + 1e-5;
    for (Index row = 0; row < grid.shape.rows; ++row) {
      const auto power = [&](Index col) {
        return x.has(row, col) && !is_zeroed(triangle, row, col) ? std::exp(x.at(row, col)) : 0;
      };
      double total = 0;
      for (Index col = 0; col < grid.shape.cols; ++col) total += power(col);
      for (Index col = 0; col < grid.shape.cols; ++col) {
        const double expected = total > 0 ? power(col) / total : 0;
        ASSERT_NEAR(y.at(row, col), expected, expected * rounding) << row << ", " << col;
      }
    }
  }
}

TEST(SparseKernels, TimingOnlyKeepsTheCyclesAndVerificationSeesAWrongElement) {
  for (const auto& [kernel, params, output] :
       {std::tuple{"sparse_matmul", "m=300 n=512 k=512", "c"},
        {"sampled_matmul", "m=512 n=512 k=100 triangle=zero_lower", "blocks"},
        {"sparse_softmax", "rows=512 cols=512 triangle=zero_upper", "y"}}) {
    for (const char* chip : kChips) {
      SCOPED_TRACE(fmt::format("{} on {}", kernel, chip));
      Problem problem(kernel, chip, params + std::string(" density=0.7"));
      const Report report = problem.run();
      EXPECT_EQ(report.verified, true) << faults(report);
      EXPECT_THAT(report.tile_text, HasSubstr("Tile: {"));
      EXPECT_EQ(time_kernel(kernel, chip, params + std::string(" density=0.7")).cycles,
                report.cycles);
      problem.edit(output).data()[1] ^= std::byte{0x40};
      EXPECT_EQ(problem.verify().verified, false);
    }
  }
}

TEST(SparseMatmul, ATenthOfTheBlocksTakesAQuarterOfTheDenseCyclesAtMost) {
  const std::string size = "m=4096 n=4096 k=4096";
  const Report sparse =
      time_kernel("sparse_matmul", "910b2", size + " block_rows=128 block_cols=128 density=0.1");
  ASSERT_EQ(faults(sparse), "");
  EXPECT_LE(4 * sparse.cycles, time_kernel("matmul", "910b2", size).cycles);
}

// With equal counts of tasks, the first of two cores would have all the blocks.
TEST(SparseKernels, CoresShareTheBlocksOfALopsidedMask) {
  for (const auto& [kernel, params] :
       {std::pair{"sparse_matmul", "m=128 l1_m=128 transpose_b=true"},
        {"sparse_softmax", "stages=2"}}) {
    std::vector<Cycles> cycles;
    for (const char* cores : {" cores=1", " cores=2"}) {
      Device device(load_chip("950"), {.timing_only = true});
      const auto subject = kernel_with(kernel, params + std::string(cores));
      const auto two_full_rows = [](const std::string& /*name*/, Tensor& mask) {
        std::fill_n(mask.data(), 2 * mask.cols(), std::byte{1});
      };
      const Plan plan = subject->make_plan(device.chip(), {{"mask", ArrayInfo{DType::u8, {8, 64}}}},
                                           {two_full_rows});
      const Report report = device.launch(*subject, plan, device.allocate(plan));
      ASSERT_EQ(faults(report), "");
      cycles.push_back(report.cycles);
    }
    EXPECT_LT(3 * cycles[1], 2 * cycles[0]) << kernel;
  }
}

TEST(SparseKernels, RefusalsNameTheValue) {
  for (const auto& [kernel, params, message] :
       {std::tuple{"sparse_matmul", "k=100", "k = 100"},
        {"sparse_matmul", "density=1.5", "density is 1.5"},
        {"sparse_matmul", "dtype=int32", "dtype is int32"},
        {"sparse_matmul", "dtype=int8 out_dtype=fp16", "out_dtype is fp16"},
        {"sparse_matmul", "l1_m=512 l1_n=512", "L0C needs 1048576 B"},
        {"sampled_matmul", "block_cols=48", "block_cols = 48"},
        {"sampled_matmul", "m=65536 n=65536 block_rows=1 block_cols=1", "65536 x 65536"},
        {"sparse_softmax", "dtype=int8", "dtype is int8"},
        {"sparse_softmax", "tile=100000", "tile = 100000"}}) {
    const auto run = [kernel = kernel, params = params] { time_kernel(kernel, "910b2", params); };
    EXPECT_THAT(run, Refuses(message));
  }
}

TEST(SparseKernels, AHostProgramBindsItsOwnMask) {
  Device device;
  const Device::Bindings tensors{{"mask", device.allocate("mask", {{DType::u8}, {2, 2}})},
                                 {"blocks", device.allocate("blocks", {{DType::fp32}, {2, 1, 2}})},
                                 {"y", device.allocate("y", {{DType::fp32}, {2, 1, 2}})}};
  device.write(tensors.at("blocks")).assign({3, 3, 3, 3});
  for (const auto& [mask, share] :
       {std::pair{std::vector<float>{0, 0, 9, 1}, 0.25F}, {{0, 1, 1, 0}, 0.5F}}) {
    device.write(tensors.at("mask")).assign(mask);
    EXPECT_EQ(faults(device.launch(*kernel_with("sparse_softmax", "cores=2"), tensors)), "");
    EXPECT_THAT(device.read(tensors.at("y")).values(), ::testing::Each(share));
  }

  Problem planned("sparse_softmax", "910b2", "rows=128 cols=128 density=1");
  planned.edit("mask").assign(std::vector<float>{0});
  EXPECT_THAT([&] { planned.launch(); }, Refuses("'mask' differs"));
}

class SparseCommand : public ::testing::Test {
 protected:
  void save(const std::string& name, DType dtype, const Extents& shape,
            const std::vector<float>& values) {
    Tensor tensor({{dtype}, shape});
    tensor.assign(values);
    OutputFile file(folder.path(name));
    write_tensor_file(file, tensor);
    file.commit();
  }
  std::vector<float> result_of(const std::string& arguments, const Extents& shape) {
    const Outcome outcome = folder.cubesim("run " + arguments + "=out.npy");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    Tensor tensor({{DType::fp16}, shape});
    read_tensor_file(folder.path("out.npy"), tensor);
    return tensor.values();
  }
  void expect_refusal(const std::string& arguments, const std::string& message) {
    const Outcome outcome = folder.cubesim("run " + arguments);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }

  Workspace folder;
};

TEST_F(SparseCommand, TakesItsSizesFromTheFiles) {
  save("a.npy", DType::fp16, {1, 2}, {2, 3});
  for (const std::string type : {".npy", ".bin"}) {
    save("mask" + type, DType::u8, {2, 2}, {0, 1, 0, 200});
    save("blocks" + type, DType::fp16, {2, 1, 2}, {1, 2, 10, 20});
  }
  const std::vector<float> product{0, 0, 32, 64};
  const std::string files = "--in mask=mask.npy --in blocks=blocks.npy";
  EXPECT_EQ(result_of("sparse_matmul --in a=a.npy " + files + " --out c", {1, 4}), product);
  EXPECT_EQ(result_of("sparse_matmul --in a=a.npy --in mask=mask.bin --in blocks=blocks.bin --n 4 "
                      "--block-rows 1 --block-cols 2 --out c",
                      {1, 4}),
            product);

  save("full.npy", DType::u8, {2, 2}, {1, 1, 1, 1});
  expect_refusal("sparse_softmax --in mask=full.npy --in blocks=blocks.npy",
                 "holds 2 blocks, but the mask has 4");
  expect_refusal("sparse_softmax --rows 3 " + files, "u8 [2, 2], but u8 [3, 2]");
  expect_refusal("sparse_softmax --in mask=mask.bin", "mask.bin has 4 bytes");
  expect_refusal("sampled_matmul --in mask=full.npy --triangle zero_upper", "block (0, 1)");
}

TEST_F(SparseCommand, AnEmptyMaskGivesZerosOrNoBlocks) {
  save("mask.npy", DType::u8, {1, 2}, {0, 0});
  save("none.npy", DType::fp16, {0, 4, 2}, {});
  const std::string files = " --in mask=mask.npy --in blocks=none.npy";
  EXPECT_EQ(result_of("sparse_matmul --m 3" + files + " --out c", {3, 4}), std::vector<float>(12));
  EXPECT_THAT(result_of("sparse_softmax" + files + " --out y", {0, 4, 2}), ::testing::IsEmpty());
  EXPECT_THAT(result_of("sampled_matmul --in mask=mask.npy --out blocks", {0, 128, 128}),
              ::testing::IsEmpty());
  for (const std::string others : {"matmul --in a", "softmax --in x", "elementwise --in x"})
    expect_refusal(others + "=none.npy", "empty axis");
}

}  // namespace
}  // namespace cubesim::testing
