// conv2d against the definition of a convolution, written out as loops.

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "kernels/problem.h"
#include "support/command.h"
#include "support/refuses.h"
#include "support/stock_run.h"

namespace cubesim::testing {
namespace {

using ::testing::HasSubstr;

struct Side {
  Index input, filter, stride = 1, dilation = 1, padding = 0;

  Index outputs() const { return (input + 2 * padding - dilation * (filter - 1) - 1) / stride + 1; }
  Index source(Index output, Index tap) const { return output * stride + tap * dilation - padding; }
  std::string params(const std::string& extent, char axis) const {
    return fmt::format(" {0}={1} filter_{2}={3} stride_{2}={4} dilation_{2}={5} padding_{2}={6}",
                       extent, input, axis, filter, stride, dilation, padding);
  }
};

struct Layer {
  Index batch, groups, inputs, outputs;  // the channels are one group's
  Side down, across;
  DType dtype = DType::fp16;
  bool bias = false;
  bool relu = false;

  std::string params() const {
    return fmt::format("dtype={} batch={} groups={} in_channels={} out_channels={} bias={} relu={}",
                       name(dtype), batch, groups, groups * inputs, groups * outputs, bias, relu) +
           down.params("height", 'h') + across.params("width", 'w');
  }
};

// One element of y before its bias, and the sum of its products' magnitudes.
std::pair<double, double> convolve(const Layer& layer, const std::vector<float>& x,
                                   const std::vector<float>& w, Index image, Index out, Shape at) {
  const auto& [batch, groups, inputs, outputs, down, across, dtype, bias, relu] = layer;
  double sum = 0;
  double magnitude = 0;
  for (Index in = 0; in < inputs; ++in) {
    const Index plane = (image * groups + out / outputs) * inputs + in;
    for (Index i = 0; i < down.filter; ++i) {
      for (Index j = 0; j < across.filter; ++j) {
        const Index row = down.source(at.rows, i);
        const Index col = across.source(at.cols, j);
        if (row < 0 || row >= down.input || col < 0 || col >= across.input) continue;
        const double product = double{x[(plane * down.input + row) * across.input + col]} *
                               w[((out * inputs + in) * down.filter + i) * across.filter + j];
        sum += product;
        magnitude += std::abs(product);
      }
    }
  }
  return {sum, magnitude};
}

void expect_naive_result(const Layer& layer, const std::string& chip, const std::string& tiles) {
  SCOPED_TRACE(chip + ' ' + layer.params() + ' ' + tiles);
  Problem problem("conv2d", chip, layer.params() + ' ' + tiles);
  const Report report = problem.run();
  ASSERT_EQ(faults(report), "");
  ASSERT_EQ(report.verified, true);
  const std::vector<float> x = problem["x"].values();
  const std::vector<float> w = problem["w"].values();
  const Tensor& y = problem["y"];
  const Index channels = layer.groups * layer.outputs;
  const Index height = layer.down.outputs();
  ASSERT_EQ(y.spec().shape, (Extents{layer.batch, channels, height, layer.across.outputs()}));
  const DType stored = y.spec().dtype();
  const double rounding = stored == DType::fp16 ? 0x1p-11 : stored == DType::bf16 ? 0x1p-8 : 0;
  for (Index row = 0; row < y.rows(); ++row) {
    const Index out = row / height % channels;
    const double bias = layer.bias ? problem["bias"].at(0, out) : 0;
    for (Index col = 0; col < y.cols(); ++col) {
      const auto [sum, magnitude] =
          convolve(layer, x, w, row / height / channels, out, {row % height, col});
      const double expected = layer.relu ? std::max(sum + bias, 0.0) : sum + bias;
      ASSERT_NEAR(y.at(row, col), expected,
                  is_float(stored) ? rounding * std::abs(expected) + 1e-6 * (magnitude + 1) : 0)
          << "y" << y.spec().index_of(row, col);
    }
  }
}

class Conv : public ::testing::TestWithParam<std::string>, protected SeededDice {
 protected:
  Side side(Index outputs) {
    Side result{0, pick(1, 4), one_in(2) ? 1 : pick(2, 3), one_in(2) ? 1 : pick(2, 3), pick(0, 4)};
    const Index reach = (outputs - 1) * result.stride + (result.filter - 1) * result.dilation + 1;
    result.padding = std::min(result.padding, (reach - 1) / 2);
    result.input = reach - 2 * result.padding + pick(0, result.stride - 1);
    return result;
  }

  Layer layer() {
    const bool grouped = one_in(2);
    const Index most = grouped && !one_in(3) ? 4 : 70;
    return {pick(1, 2),
            !grouped    ? 1
            : most == 4 ? pick(2, 20)
                        : 2,
            pick(1, most),
            pick(1, std::min<Index>(most, 50)),
            side(pick(1, 6)),
            side(one_in(2) ? 16 * pick(1, 3) : pick(1, 40)),
            std::array{DType::fp16, DType::bf16, DType::int8}[pick(0, 2)],
            one_in(2),
            one_in(2)};
  }

  // Any tile that the rules allow, and a schedule for it.
  std::string tiles(const Layer& layer) {
    const bool wrap = one_in(3);
    const Index rows = wrap ? 1 : layer.down.outputs();
    const Index cols = layer.across.outputs() * (wrap ? layer.down.outputs() : 1);
    const auto divisor = [&](Index whole, Index most) {
      Index part = pick(1, std::min(whole, most));
      while (whole % part != 0) --part;
      return part;
    };
    const Index h = cols % 16 == 0 ? pick(1, rows) : 1;
    const Index w = pick(1, std::min<Index>(ceil_div(cols, 16), 4));
    const Index n = pick(1, ceil_div(layer.outputs, 16));
    const Index block = c0(layer.dtype);
    const Index cin = pick(1, std::min<Index>(ceil_div(layer.inputs, block), 3));
    const Index cin_w = pick(1, std::min<Index>(ceil_div(layer.inputs, block), 3));
    const Index taps = layer.down.filter * layer.across.filter;
    return fmt::format(
        "wrap={} l1_h={} l1_w={} l1_n={} l1_cin={} l1_cin_w={} l0_h={} l0_w={} l0_n={} l0_k={} "
        "l1_stages={} l0_stages={} l0c_stages={} unit_flag={} merge_groups={} {}{}",
        wrap, h, 16 * w, 16 * n, block * cin, block * cin_w, divisor(h, 3), 16 * divisor(w, 4),
        16 * pick(1, n), block * divisor(std::gcd(cin, cin_w) * taps, 3), pick(1, 2), pick(1, 3),
        pick(1, 2), one_in(2), !one_in(4),
        any_of(std::array{"cores=1", "cores=3", "order=grid:2x2", "cores=2 order=swizzle:2:1"}),
        is_float(layer.dtype) && one_in(2) ? " out_dtype=fp32" : "");
  }
};

TEST_P(Conv, RandomLayersMatchWithDefaultTiles) {
  for (int i = 0; i < 40; ++i)
    expect_naive_result(layer(), GetParam(), fmt::format("cores={}", pick(1, 5)));
}

TEST_P(Conv, RandomLayersMatchWithRandomTiles) {
  for (int i = 0; i < 70; ++i) {
    const Layer random = layer();
    expect_naive_result(random, GetParam(), tiles(random));
  }
}

TEST_P(Conv, ExtremeLayersMatch) {
  for (const Layer& extreme : std::vector<Layer>{
           {1, 1, 1, 1, {1, 1}, {1, 1}},
           {1, 1, 3, 2, {3, 3, 1, 1, 1}, {70001, 3, 1, 1, 1}},  // a row is larger than L1
           {1, 1, 33, 2, {300, 1, 63}, {300, 1, 7}},            // planes too far apart for one copy
           {1, 1, 2, 2, {1, 1, 1, 1, 40}, {1, 1, 1, 1, 40}},    // nearly all padding
           {1, 1, 3, 20, {32, 16, 16}, {48, 16, 16}},           // patches that do not overlap
           {1, 1, 3, 17, {30, 7, 2, 1, 3}, {30, 7, 2, 1, 3}},
           {2, 40, 1, 1, {7, 3, 1, 1, 1}, {7, 3, 1, 1, 1}, DType::int8, true},  // depthwise
           {1, 1, 5000, 300, {2, 1}, {2, 1}, DType::int8, true},
       })
    expect_naive_result(extreme, GetParam(), "cores=2");
}

TEST_P(Conv, DefaultTilesKeepTheCubesBusy) {
  for (const char* shape : {"height=64 width=64 in_channels=128 out_channels=128",
                            "height=14 width=14 in_channels=512 out_channels=512"}) {
    const Report report =
        time_kernel("conv2d", GetParam(), fmt::format("batch=16 padding=1 {}", shape));
    EXPECT_EQ(faults(report), "");
    EXPECT_GT(report.tflops, 0.5 * report.peak_tflops) << shape;
  }
}

INSTANTIATE_TEST_SUITE_P(Chips, Conv, ::testing::Values("910b2", "950"));

constexpr const char* kSmall = "cores=2 in_channels=20 out_channels=6 height=5 width=9 bias=true";

TEST(Conv2d, VerifyFindsOneWrongElement) {
  for (const std::string dtype : {"fp16", "int8"}) {
    Problem problem("conv2d", "910b2", fmt::format("{} groups=2 dtype={}", kSmall, dtype));
    ASSERT_EQ(problem.run().verified, true);
    Tensor& y = problem.edit("y");
    const std::uint64_t wrong =
        bits_of(y.spec().dtype(), y.at(17, 6) + (dtype == "int8" ? 1 : 0.1));
    y.write({17, 1}, {6, 1}, &wrong);
    EXPECT_THAT(faults(problem.verify()), HasSubstr("y[0, 5, 2, 6]"));
  }
}

TEST(Conv2d, EachLaunchConvertsTheTensorsAsTheyAreThen) {
  Problem problem("conv2d", "910b2", kSmall);
  const Report first = problem.run();
  const std::vector<float> before = problem["y"].values();
  fill_random(problem.edit("x"), 8, "x");
  EXPECT_EQ(problem.verify(problem.launch({.warm_l2 = true, .checks = false})).verified, true);
  EXPECT_NE(problem["y"].values(), before);
  EXPECT_EQ(time_kernel("conv2d", "910b2", kSmall).cycles, first.cycles);
}

TEST(Conv2d, TakesShapesFromBoundTensorsAndReportsAnUnwrittenOne) {
  Device device;
  const Device::Bindings tensors{{"x", device.allocate("x", {{DType::bf16}, {2, 6, 5, 4}})},
                                 {"w", device.allocate("w", {{DType::bf16}, {4, 3, 2, 1}})},
                                 {"y", device.allocate("y", {{DType::fp32}, {2, 4, 4, 4}})}};
  device.write(tensors.at("w")).assign(std::vector<float>(24, 2));
  EXPECT_THAT(faults(device.launch(*kernel_with("conv2d", "cores=1"), tensors)),
              HasSubstr("x_nc1hwc0"));
  device.write(tensors.at("x")).assign(std::vector<float>(240, 3));
  EXPECT_EQ(faults(device.launch(*kernel_with("conv2d", "cores=1"), tensors)), "");
  EXPECT_THAT(device.read(tensors.at("y")).values(), ::testing::Each(2 * 3 * 6));
}

TEST(Conv2d, RefusesBadRequestsByValue) {
  for (const auto& entry : std::vector<std::pair<std::string, std::string>>{
           {"dtype=fp32", "dtype is fp32"},
           {"dtype=int8 out_dtype=fp16", "out_dtype is fp16"},
           {"groups=3", "groups = 3 does not divide in_channels = 128"},
           {"groups=2 out_channels=7", "groups = 2 does not divide out_channels = 7"},
           {"width=4 dilation=2", "filter_w = 3 with dilation 2 spans 5 pixels, but width = 4"},
           {"stride=64", "64"},
           {"filter=33", "L1 needs"},
           {"height=20000 width=20000", "19998 x 19998"},
           {"l1_h=2 width=20", "l1_h = 2 must be 1"},
           {"l0_k=80 l1_cin=32", "l0_k = 80 does not divide"},
           {"l0_h=8 l0_w=64 l0_n=128", "L0C needs 262144 B"},
           {"height=2 width=2 padding=128 l1_h=256 l1_w=256", "65536 output pixels"},
           {"order=grid:2x2 cores=3", "is for 4 cores"},
       })
    EXPECT_THAT([&] { time_kernel("conv2d", "910b2", entry.first); }, Refuses(entry.second));
}

TEST(Conv2d, ReadsAndWritesNumPyFilesAndSweeps) {
  const Workspace work;
  if (work.shell("/usr/bin/python3 -c 'import numpy'").status != 0)
    GTEST_SKIP() << "NumPy is not installed";
  work.write("check.py", R"(import numpy as np, subprocess
random = np.random.default_rng(1)
x, w, b = (random.integers(-3, 4, s).astype(np.float16) for s in [(2, 6, 9, 8), (10, 3, 3, 2), 10])
np.save("x", np.asfortranarray(x)), np.save("w", w), np.save("b", b), np.save("flat", x[0])
np.save("odd", np.ones((10, 4, 3, 2), np.float16))
subprocess.check_call("cubesim run conv2d --in x=x.npy --in w=w.npy --in bias=b.npy --out y=y.npy "
                      "--stride 2 --padding 1", shell=True)
padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
seen = np.lib.stride_tricks.sliding_window_view(padded, (3, 2), (2, 3))[:, :, ::2, ::2]
y = np.einsum("ngihwab,goiab->ngohw", seen.reshape(2, 2, 3, 5, 5, 3, 2), w.reshape(2, 5, 3, 3, 2))
assert np.array_equal(np.load("y.npy"), y.reshape(2, 10, 5, 5) + b[:, None, None])
)");
  const Outcome checked = work.shell("/usr/bin/python3 check.py");
  ASSERT_EQ(checked.status, 0) << checked.err;
  EXPECT_THAT(checked.out, HasSubstr("ConvTile: {tileL1Info: {tileHin: "));
  EXPECT_THAT(work.cubesim("run conv2d --in x=flat.npy").err, HasSubstr("must be NCHW"));
  EXPECT_THAT(work.cubesim("run conv2d --in x=x.npy --in w=odd.npy").err,
              HasSubstr("4 channels do not divide the 6"));

  work.write("sweep.yaml", "kernel: conv2d\nparams: {height: 6}\nsweep: {l0_w: [16, 24, 32]}\n");
  EXPECT_EQ(work.cubesim("sweep sweep.yaml --output rows.csv --jobs 1").status, 0);
  EXPECT_THAT(work.read("rows.csv"), HasSubstr("l1_w = 24 must be a multiple of 16"));
}

}  // namespace
}  // namespace cubesim::testing
