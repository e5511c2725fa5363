// Layouts, tensors laid out in them, and the order of tiles.

#include <filesystem>
#include <numeric>
#include <random>

#include "cubesim/sim/config/yaml.h"
#include "cubesim/sim/data/tensor_file.h"
#include "cubesim/sim/data/tile_order.h"
#include "cubesim/sim/support/text.h"
#include "support/command.h"
#include "support/refuses.h"

namespace cubesim::testing {
namespace {

const YamlNode& field(const YamlNode& map, const std::string& key) {
  return map.children.at(std::ranges::find(map.children, key, &YamlNode::key) -
                         map.children.begin());
}
Index number(const YamlNode& map, const std::string& key) {
  return parse_integer(field(map, key).value);
}
Extents numbers(const YamlNode& map, const std::string& key) {
  Extents values;
  for (const YamlNode& item : field(map, key).children) values.push_back(parse_integer(item.value));
  return values;
}

class GoldenLayouts : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(folder_)) GTEST_SKIP() << "no reference data";
    cases = load_yaml(folder_ + "cases.yaml");
  }
  Tensor table(const YamlNode& file, Index rows, Index cols) const {
    Tensor tensor({{DType::int32}, {rows, cols}});
    read_tensor_file(folder_ + file.value, tensor);
    return tensor;
  }
  YamlNode cases;

 private:
  std::string folder_ = shared_path("golden/layouts/");
};

TEST_F(GoldenLayouts, OffsetsShapesAndStridesMatch) {
  ASSERT_FALSE(field(cases, "layouts").children.empty());
  for (const YamlNode& item : field(cases, "layouts").children) {
    SCOPED_TRACE(field(item, "name").value);
    const Index size = number(item, "elem_size");
    Format format{size == 1   ? DType::int8
                  : size == 2 ? DType::fp16
                              : DType::fp32,
                  parse_layout(field(item, "layout").value)};
    if (is_padding(format.layout))
      format.block = {numbers(item, "block")[0], numbers(item, "block")[1]};
    const TensorSpec spec{format, {number(item, "rows"), number(item, "cols")}};
    const Layout layout = spec.layout();
    const Axis &rows = layout.rows, &cols = layout.cols;
    EXPECT_EQ(layout.elements(), number(item, "total_elements"));
    EXPECT_EQ(spec.bytes(), number(item, "total_bytes"));
    const bool blocked = is_fractal(format.layout) || is_padding(format.layout);
    EXPECT_EQ(numbers(item, "shape"), blocked ? (Extents{rows.block, rows.padded() / rows.block,
                                                         cols.block, cols.padded() / cols.block})
                                              : spec.shape);
    EXPECT_EQ(numbers(item, "stride"),
              blocked ? (Extents{rows.inner, rows.outer, cols.inner, cols.outer})
                      : (Extents{rows.inner, cols.inner}));
    const Tensor offsets = table(field(item, "offsets"), rows.extent, cols.extent);
    for (Index i = 0; i < rows.extent; ++i) {
      for (Index j = 0; j < cols.extent; ++j) ASSERT_EQ(layout.offset(i, j), offsets.at(i, j));
    }
  }
}

TEST_F(GoldenLayouts, SwizzlesMatch) {
  ASSERT_FALSE(field(cases, "swizzles").children.empty());
  for (const YamlNode& item : field(cases, "swizzles").children) {
    const Swizzle swizzle{number(item, "offset"), number(item, "direction")};
    const Shape grid{number(item, "m_tiles"), number(item, "n_tiles")};
    EXPECT_THAT(field(item, "name").value, ::testing::StartsWith(to_string(swizzle) + "_"));
    const Tensor order = table(field(item, "order"), grid.rows * grid.cols, 2);
    for (Index task = 0; task < order.rows(); ++task) {
      const TileIndex tile = swizzle.tile(task, grid);
      EXPECT_EQ(tile.row, order.at(task, 0));
      EXPECT_EQ(tile.col, order.at(task, 1));
    }
  }
}

template <class Test>
void for_random_specs(Test test) {
  std::mt19937 random(3);
  const auto up_to = [&](Index limit) { return 1 + static_cast<Index>(random()) % limit; };
  for (int round = 0; round < 256; ++round) {
    Format format{static_cast<DType>(round / 8 % 7), static_cast<LayoutKind>(round % 8)};
    if (is_padding(format.layout)) format.block = {up_to(20), up_to(20)};
    const TensorSpec spec{format, {up_to(2), up_to(40), up_to(70)}};
    SCOPED_TRACE(to_string(format) + to_string(spec.shape));
    test(spec);
  }
}

TEST(Layout, GivesEachElementItsOwnPlaceAndSharesItWithTheTranspose) {
  for_random_specs([](const TensorSpec& spec) {
    const Layout layout = spec.layout();
    const Layout mirror({spec.dtype(), transposed(layout.kind), spec.format.block.transposed()},
                        spec.matrix().transposed());
    std::vector<int> uses(layout.elements());
    for (Index i = 0; i < layout.rows.padded(); ++i) {
      for (Index j = 0; j < layout.cols.padded(); ++j) {
        const Index offset = layout.offset(i, j);
        ASSERT_EQ(++uses.at(offset), 1);
        ASSERT_EQ(mirror.offset(j, i), offset);
        ASSERT_EQ((Shape{layout.rows.index_at(offset), layout.cols.index_at(offset)}),
                  (Shape{i, j}));
      }
    }
  });
}

TEST(Tensor, PlacesValuesByItsLayoutAndKeepsPaddingZero) {
  for_random_specs([](const TensorSpec& spec) {
    Tensor tensor(spec);
    std::vector<float> values(tensor.rows() * tensor.cols());
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(1 + i % 113);
    tensor.assign(values);
    EXPECT_TRUE(tensor.values() == values);

    const Layout layout = spec.layout();
    std::vector<float> expected(spec.batch() * layout.elements());
    for (Index at = 0; at < std::ssize(values); ++at) {
      const Index row = at / tensor.cols();
      expected[row / layout.rows.extent * layout.elements() +
               layout.offset(row % layout.rows.extent, at % tensor.cols())] = values[at];
    }
    Tensor flat({{spec.dtype()}, {std::ssize(expected)}});
    std::copy_n(tensor.data(), flat.bytes(), flat.data());
    EXPECT_TRUE(flat.values() == expected);
  });
}

TEST(Format, IgnoresLetterCaseExceptInFractalNames) {
  EXPECT_EQ(to_string(parse_format("FP16:RowMajor")), "fp16:row");
  EXPECT_EQ(to_string(parse_format("u8:PaddingColumnMajor:3x5")), "u8:padding_column_major:3x5");
  for (const char* text : {"fp16:NZ", "fp16:nz"})
    EXPECT_THAT([&] { parse_format(text); }, Refuses("zN", "nZ"));
  EXPECT_THAT([] { parse_format("fp16"); }, Refuses("dtype:layout"));
  EXPECT_THAT([] { parse_format("fp16:padding_row_major:0x0"); }, Refuses("0x0"));
}

TEST(TileOrder, SharesOutEachTileOnce) {
  for (const char* text :
       {"linear", "swizzle:3:0", "swizzle:2:1", "swizzle:99:1", "grid:2x3", "grid:6x1"}) {
    EXPECT_EQ(to_string(parse_tile_order(text)), text);
    for (const Shape grid : {Shape{1, 1}, {7, 5}, {2, 9}, {4, 1}}) {
      std::vector<Index> taken;
      for (Index core = 0; core < 6; ++core) {
        const TileShare share(parse_tile_order(text), 2, grid, core, 6);
        for (Index i = 0; i < share.size(); ++i)
          taken.push_back((share[i].matrix * grid.rows + share[i].row) * grid.cols + share[i].col);
      }
      std::vector<Index> all(2 * grid.rows * grid.cols);
      std::iota(all.begin(), all.end(), 0);
      std::ranges::sort(taken);
      EXPECT_EQ(taken, all) << text;
    }
  }
}

}  // namespace
}  // namespace cubesim::testing
