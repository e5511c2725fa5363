// The conv tile's rules and text, and the layouts of a convolution's tensors.

#include <gmock/gmock.h>

#include <numeric>

#include "cubesim/sim/data/conv_layout.h"
#include "cubesim/sim/data/conv_tile.h"
#include "cubesim/sim/data/convert.h"
#include "support/refuses.h"

namespace cubesim::testing {
namespace {

// 40 channels of 10 x 34 to 96 of 8 x 32.
constexpr ConvProblem kProblem{DType::fp16, 40, 96, 1, {10, 3}, {34, 3}, true};
constexpr ConvTile kTile{{4, 2, 18, 16, 16, 32, 64, 1}, {1, 16, 48, 32}, true};
constexpr CubeBytes kRoomy{1 << 19, 1 << 16, 1 << 16, 1 << 17, 1 << 10};

TEST(ConvTile, PrintsOnOneLine) {
  EXPECT_EQ(to_string(kTile),
            "ConvTile: {tileL1Info: {tileHin: 4, tileHout: 2, tileWin: 18, tileWout: 16, "
            "tileCinFmap: 16, tileCinWeight: 32, tileN: 64, tileBatch: 1}, tileL0Info: {tileH: 1, "
            "tileW: 16, tileK: 48, tileN: 32}, setL0Tile: true};");
  EXPECT_THAT(to_string(ConvTile{}), ::testing::EndsWith("tileN: 0}, setL0Tile: false};"));
}

TEST(ConvTile, NeedsEveryL1FieldAndTheL0FieldsOnceSet) {
  using L1 = ConvTile::L1Tile;
  using L0 = ConvTile::L0Tile;
  EXPECT_TRUE(kTile.valid());
  EXPECT_FALSE(ConvTile{}.valid());
  for (const auto field : {&L1::h_in, &L1::h_out, &L1::w_in, &L1::w_out, &L1::cin_fmap,
                           &L1::cin_weight, &L1::n, &L1::batch}) {
    ConvTile tile = kTile;
    tile.l1.*field = 0;
    EXPECT_FALSE(tile.valid());
    EXPECT_FALSE(tile == kTile);
  }
  for (const auto field : {&L0::h, &L0::w, &L0::k, &L0::n}) {
    ConvTile tile = kTile;
    tile.l0.*field = 0;
    EXPECT_THAT([&] { tile.check(kProblem, kRoomy); }, Refuses("above 0"));
    tile.has_l0 = false;
    EXPECT_NO_THROW(tile.check(kProblem, kRoomy));
  }
}

TEST(ConvTile, EachRuleNamesTheValue) {
  ConvTile tile;
  ConvProblem problem;
  const auto expect = [&](Index& field, Index value, const std::string& message) {
    tile = kTile;
    problem = kProblem;
    field = value;
    EXPECT_THAT([&] { tile.check(problem, kRoomy); }, Refuses(message));
  };
  expect(tile.l1.h_in, 11, "tileHin = 11 is larger than the input's height = 10");
  expect(tile.l1.w_in, 35, "tileWin = 35 is larger than the input's width = 34");
  expect(tile.l1.h_out, 9, "l1_h = 9 is larger than the output's height = 8");
  expect(problem.across.input, 33, "l1_h = 2 must be 1, since the output's width, 31,");
  expect(tile.l1.w_out, 24, "l1_w = 24 must be a multiple of 16");
  expect(tile.l1.w_out, 48, "l1_w = 48 is larger than the output's padded width = 32");
  expect(tile.l1.cin_fmap, 8, "l1_cin = 8 must be a multiple of 16");
  expect(tile.l1.cin_weight, 64, "l1_cin_w = 64 is larger than the padded input channels = 48");
  expect(tile.l1.n, 40, "l1_n = 40 must be a multiple of 16");
  expect(problem.groups, 4, "l1_n = 64 is larger than a group's padded output channels = 32");
  expect(tile.l1.batch, 2, "tileBatch = 2 must be 1");
  expect(tile.l0.h, 3, "l0_h = 3 does not divide l1_h = 2");
  expect(tile.l0.w, 8, "l0_w = 8 must be a multiple of 16");
  expect(tile.l0.w, 32, "l0_w = 32 does not divide l1_w = 16");
  expect(tile.l0.k, 24, "l0_k = 24 must be a multiple of 16");
  expect(tile.l0.k, 32, "l0_k = 32 does not divide l1_cin x filter_h x filter_w = 144");
  expect(tile.l0.n, 24, "l0_n = 24 must be a multiple of 16");
  expect(tile.l0.n, 80, "l0_n = 80 is larger than l1_n = 64");
}

TEST(ConvTile, FitsToTheByte) {
  const CubeBytes exact{.l1 = (4 * 18 * 16 + 64 * 32 * 9) * 2 + 64 * 4,
                        .l0a = 16 * 48 * 2,
                        .l0b = 48 * 32 * 2,
                        .l0c = 16 * 32 * 4,
                        .bias = 32 * 4};
  EXPECT_NO_THROW(kTile.check(kProblem, exact));
  for (const auto& buffer : {std::pair{&CubeBytes::l1, "L1"},
                             {&CubeBytes::l0a, "L0A"},
                             {&CubeBytes::l0b, "L0B"},
                             {&CubeBytes::l0c, "L0C"},
                             {&CubeBytes::bias, "BT"}}) {
    CubeBytes small = exact;
    --(small.*buffer.first);
    EXPECT_THAT([&] { kTile.check(kProblem, small); },
                Refuses(fmt::format("{} needs {} B", buffer.second, exact.*buffer.first)));
  }
}

// Its elements count from 1, and the packed tensor starts out as NaNs.
std::pair<Tensor, Tensor> counted_and_packed(const Extents& shape, const auto& layout) {
  Tensor plain({{DType::fp16}, shape});
  std::vector<float> values(plain.rows() * plain.cols());
  std::iota(values.begin(), values.end(), 1);
  plain.assign(values);
  Tensor packed(layout.spec(plain.spec()));
  packed.poison();
  layout.pack(packed, plain);
  return {std::move(plain), std::move(packed)};
}

TEST(ConvLayout, Nc1hwc0PutsABlockOfChannelsInEachPixel) {
  const Nc1hwc0 layout{16, 20};
  const auto [plain, packed] = counted_and_packed({2, 20, 3, 5}, layout);
  ASSERT_EQ(packed.spec().shape, (Extents{2, 2, 3, 5, 16}));
  const std::vector<float> values = packed.values();
  for (Index i = 0; i < std::ssize(values); ++i) {
    const Index channel = i / 240 % 2 * 16 + i % 16;
    ASSERT_EQ(values[i], channel < 20 ? (i / 480 * 20 + channel) * 15 + i / 16 % 15 + 1 : 0) << i;
  }
  Tensor back(plain.spec());
  layout.unpack(back, packed);
  EXPECT_EQ(back.values(), plain.values());
}

TEST(ConvLayout, FractalZIsC1KhKwCoutC0) {
  const auto [plain, packed] = counted_and_packed({17, 20, 2, 3}, FractalZ{});
  std::vector<float> values(2 * 6 * 32 * 16);
  ASSERT_EQ(packed.bytes(), 2 * std::ssize(values));
  widen(values.data(), packed.data(), DType::fp16, std::ssize(values));
  for (Index i = 0; i < std::ssize(values); ++i) {
    const Index in = i / (6 * 512) * 16 + i % 16;
    const Index out = i / 16 % 32;
    ASSERT_EQ(values[i], in < 20 && out < 17 ? (out * 20 + in) * 6 + i / 512 % 6 + 1 : 0) << i;
  }
}

}  // namespace
}  // namespace cubesim::testing
