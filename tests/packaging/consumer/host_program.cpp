// A host program that holds a Device and launches several kernels on it.

#include <cubesim/models/device.h>
#include <gtest/gtest.h>

#include <random>

namespace {

using namespace cubesim;
using Values = std::vector<float>;

constexpr Index kSize = 32;
constexpr Index kBlocks = 4;

// Of -1, 0 and 1, so that a product of three such matrices is exact in fp16.
Values random_matrix(unsigned seed) {
  std::mt19937 random(seed);
  Values values(kSize * kSize);
  for (float& value : values) value = static_cast<float>(random() % 3) - 1;
  return values;
}

Values product(const Values& a, const Values& b) {
  Values c(kSize * kSize);
  for (Index i = 0; i < kSize; ++i) {
    for (Index j = 0; j < kSize; ++j) {
      for (Index p = 0; p < kSize; ++p) c[i * kSize + j] += a[i * kSize + p] * b[p * kSize + j];
    }
  }
  return c;
}

class HostProgram : public testing::Test {
 protected:
  Global allocate(const std::string& name) {
    return device.allocate(name, {{DType::fp16}, {kSize, kSize}});
  }

  Global upload(const std::string& name, const Values& values) {
    const Global tensor = allocate(name);
    device.write(tensor).assign(values);
    return tensor;
  }

  Report matmul(const Global& c, const Global& a, const Global& b) {
    const std::unique_ptr<Kernel> kernel = find_kernel("matmul").create();
    Report report = device.launch(*kernel, {{"a", a}, {"b", b}, {"c", c}});
    device.verify(*kernel, report);
    return report;
  }

  // Each block moves its share of the rows through UB.
  Report copy(const Global& to, const Global& from, bool with_flag) {
    return device.launch({.blocks = kBlocks, .mix = CoreMix::vector}, [&](Core& core) {
      const Span rows{core.block() * (kSize / kBlocks), kSize / kBlocks};
      Tile<UB> tile(core, "rows", DType::fp16, {rows.size, kSize});
      load(tile, from.block(rows, {0, kSize}));
      if (with_flag) core.sync({Pipe::MTE2, Pipe::MTE3, 0});
      store(to.block(rows, {0, kSize}), tile);
    });
  }

  Device device{"910b2"};
};

TEST_F(HostProgram, ChainsStockKernelsAndALambda) {
  const Values a = random_matrix(1);
  const Values b = random_matrix(2);
  const Values c = random_matrix(3);
  const Global ab = allocate("ab");
  const Global abc = allocate("abc");
  const Global result = allocate("result");

  const Report first = matmul(ab, upload("a", a), upload("b", b));
  const Report second = matmul(abc, ab, upload("c", c));
  const Report third = copy(result, abc, true);

  EXPECT_EQ(device.read(result).values(), product(product(a, b), c));
  for (const Report& report : {first, second}) {
    EXPECT_EQ(report.verified, true);
    EXPECT_GT(report.busy_ratio("cube"), 0);
  }
  EXPECT_TRUE(third.ok());
  EXPECT_EQ(third.gm_bytes, 2 * kSize * kSize * size_of(DType::fp16));
}

TEST_F(HostProgram, GetsARaceInTheReportAndCarriesOn) {
  const Values values = random_matrix(1);
  const Global from = upload("from", values);
  const Global to = allocate("to");

  EXPECT_EQ(copy(to, from, false).status(), Report::Status::fault);
  EXPECT_EQ(copy(to, from, true).status(), Report::Status::ok);
  EXPECT_EQ(device.read(to).values(), values);
}

TEST_F(HostProgram, CatchesABadRequest) { EXPECT_THROW(find_kernel("matmull"), RequestError); }

}  // namespace
