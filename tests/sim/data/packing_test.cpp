// Tiling and packing on the host, and `cubesim convert`.

#include "cubesim/sim/data/packing.h"

#include <cstring>
#include <numeric>

#include "cubesim/sim/config/yaml.h"
#include "cubesim/sim/data/npy_header.h"
#include "cubesim/sim/data/rearrange.h"
#include "kernels/problem.h"
#include "support/command.h"
#include "support/refuses.h"

namespace cubesim::testing {
namespace {

using ::testing::HasSubstr;
using Indices = std::vector<Index>;
using Box = std::array<Index, 4>;  // first row, first column, rows, columns

constexpr std::array kLayouts{
    "row", "column", "zN", "nZ", "zZ", "nN", "padding_row_major", "padding_column_major"};

Indices naive_pieces(Index extent, Index size, Index vector_len) {
  if (extent <= size) return {extent};
  Indices lengths(extent / size, size);
  if (extent % size == 0) return lengths;
  const Index rest = size + extent % size;
  Index half = rest / 2 - rest / 2 % vector_len;
  half += rest - half > half + 1 ? vector_len : 0;
  lengths.back() = std::min(half, rest);
  lengths.push_back(rest - lengths.back());
  return lengths;
}

std::vector<Box> naive_tiles(Shape shape, Index vector_len, const Tiling& tiling) {
  std::vector<Box> tiles{{0, 0, shape.rows, shape.cols}};
  for (const TilingStep& step : tiling) {
    std::vector<Box> finer;
    for (Box tile : tiles) {
      const Index first = std::ssize(finer);
      for (const Index length : naive_pieces(tile[2 + step.axis], step.size, vector_len)) {
        tile[2 + step.axis] = length;
        if (length > 0) finer.insert(step.reverse ? finer.begin() + first : finer.end(), tile);
        tile[step.axis] += length;
      }
    }
    tiles = finer;
  }
  return tiles;
}

Indices naive_strip_edges(Index begin, Index extent, Index vector_len) {
  Indices edges{begin};
  for (const Index width : Indices{vector_len, vector_len == 16 ? 8 : 4, 4, 2, 1}) {
    while (edges.back() + width <= begin + extent) edges.push_back(edges.back() + width);
  }
  return edges;
}

// The index in the matrix of each element of the stream.
Indices naive_order(Shape shape, PackFormat format, Index vector_len, const Tiling& tiling) {
  Indices order;
  for (const Box& tile : naive_tiles(shape, vector_len, tiling)) {
    const Indices down = format == PackFormat::kn4
                             ? Indices{tile[0], tile[0] + tile[2]}
                             : naive_strip_edges(tile[0], tile[2], vector_len);
    const Indices across = naive_strip_edges(tile[1], tile[3], vector_len);
    for (std::size_t band = 1; band < down.size(); ++band) {
      for (std::size_t strip = 1; strip < across.size(); ++strip) {
        for (Index i = down[band - 1]; i < down[band]; ++i) {
          for (Index j = across[strip - 1]; j < across[strip]; ++j)
            order.push_back(i * shape.cols + j);
        }
      }
    }
  }
  return order;
}

std::vector<Box> tiles_of(const Packing& packing) {
  std::vector<Box> tiles;
  packing.for_each_tile([&](Span rows, Span cols) {
    tiles.push_back({rows.begin, cols.begin, rows.size, cols.size});
  });
  return tiles;
}

std::byte* bytes_of(std::string& text) { return reinterpret_cast<std::byte*>(text.data()); }

std::string random_bytes(SeededDice& dice, Index count) {
  std::string bytes(count, 0);
  for (char& byte : bytes) byte = static_cast<char>(dice.pick(1, 255));
  return bytes;
}

std::string counting_int32(Index count) {
  std::vector<std::int32_t> values(count);
  std::iota(values.begin(), values.end(), 0);
  return {reinterpret_cast<const char*>(values.data()), values.size() * 4};
}

// Each element goes where Layout::offset says, and the rest is zero.
std::string laid_out(const std::string& by_rows, const Layout& layout, Index size) {
  std::string bytes(layout.elements() * size, 0);
  const Index cols = layout.cols.extent;
  for (Index at = 0; at < layout.rows.extent * cols; ++at)
    std::memcpy(&bytes[layout.offset(at / cols, at % cols) * size], &by_rows[at * size], size);
  return bytes;
}

TEST(Packing, RandomCasesMatchANaivePackerAndUnpack) {
  SeededDice dice;
  for (int round = 0; round < 1500; ++round) {
    const Index largest = round % 50 == 0 ? 700 : 70;
    const Shape shape{dice.pick(1, largest), dice.pick(1, largest)};
    const auto format = dice.one_in(2) ? PackFormat::k4m4 : PackFormat::kn4;
    const Index vector_len = 4 * dice.pick(1, 4);
    const Index size = dice.pick(1, 8);
    Tiling tiling(dice.pick(0, 3));
    for (TilingStep& step : tiling)
      step = {dice.pick(0, 1), dice.pick(1, largest / 2), dice.one_in(2)};
    const Packing packing(shape, format, vector_len, tiling);
    ASSERT_EQ(tiles_of(packing), naive_tiles(shape, vector_len, tiling)) << round;

    std::string matrix = random_bytes(dice, shape.rows * shape.cols * size);
    std::string expected;
    for (const Index at : naive_order(shape, format, vector_len, tiling))
      expected.append(matrix, at * size, size);
    std::string stream(matrix.size(), 0);
    std::string restored = stream;
    packing.pack(bytes_of(stream), bytes_of(matrix), size);
    packing.unpack(bytes_of(restored), bytes_of(stream), size);
    ASSERT_TRUE(stream == expected) << round;
    ASSERT_TRUE(restored == matrix) << round;
  }
}

TEST(Packing, BadArgumentsAreNamed) {
  const auto making = [](Shape shape, Index vector_len, const char* tiling) {
    return [=] { return Packing(shape, PackFormat::kn4, vector_len, parse_tiling(tiling)); };
  };
  for (const Index length : {-4, 0, 3, 6, 20, 24})
    EXPECT_THAT(making({4, 4}, length, ""), Refuses(fmt::format("vector_len is {}", length)));
  EXPECT_THAT(making({0, 5}, 4, ""), Refuses("0 x 5", "empty"));
  EXPECT_THAT(making({4, 4}, 4, "0:8,2:8"), Refuses("axis 2"));
  EXPECT_THAT(making({4, 4}, 4, "1:0"), Refuses("size 0"));
  for (const char* step : {"8", "0:x", "0:8:backwards", "0:8:reverse:1"})
    EXPECT_THAT(making({4, 4}, 4, step), Refuses(fmt::format("'{}'", step)));
}

TEST(Relayout, EveryPairOfLayoutsPutsEachElementAtItsOffset) {
  SeededDice dice;
  for (int round = 0; round < 4 * 64; ++round) {
    const DType dtype = std::array{DType::int8, DType::fp16, DType::fp32, DType::u64}[round / 64];
    const Shape shape = dice.one_in(2) ? Shape{dice.pick(1, 300), dice.pick(1, 300)}
                                       : Shape{dice.pick(1, 40), dice.pick(1, 5000)};
    const auto layout = [&](int kind) {
      const Shape block = dice.one_in(3) ? Shape{} : Shape{dice.pick(1, 40), dice.pick(1, 40)};
      return Layout({dtype, static_cast<LayoutKind>(kind), block}, shape);
    };
    const Layout from = layout(round % 8);
    const Layout to = layout(round / 8 % 8);
    const Index size = size_of(dtype);
    const std::string matrix = random_bytes(dice, shape.rows * shape.cols * size);
    std::string source = laid_out(matrix, from, size);
    std::string result(to.elements() * size, 0);
    relayout(bytes_of(result), to, bytes_of(source), from, size);
    ASSERT_TRUE(result == laid_out(matrix, to, size)) << round;
  }
}

const YamlNode& field(const YamlNode& map, const std::string& key) {
  return *std::ranges::find(map.children, key, &YamlNode::key);
}

TEST(Packing, GoldenCasesMatchOnTheHostInTheCommandAndInTheKernel) {
  const std::string folder = shared_path("golden/packing/");
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << folder << " is absent";
  const Workspace work;
  const YamlNode file = load_yaml(folder + "cases.yaml");
  ASSERT_FALSE(field(file, "cases").children.empty());
  for (const YamlNode& item : field(file, "cases").children) {
    SCOPED_TRACE(field(item, "name").value);
    const auto number = [&](const char* key) { return parse_integer(field(item, key).value); };
    const Shape shape{number("rows"), number("cols")};
    std::string tiling;
    for (const YamlNode& step : field(item, "tilings").children) {
      tiling += fmt::format("{}{}:{}{}", tiling.empty() ? "" : ",", field(step, "axis").value,
                            field(step, "size").value,
                            parse_boolean(field(step, "reverse").value) ? ":reverse" : "");
    }
    std::vector<Box> tiles;
    for (const YamlNode& tile : field(item, "tiles").children) {
      std::ranges::transform(tile.children, tiles.emplace_back().begin(),
                             [](const YamlNode& node) { return parse_integer(node.value); });
    }
    const std::string golden = folder + field(item, "expected").value;
    Tensor tensor({{DType::int32}, {shape.rows, shape.cols}});
    read_tensor_file(golden, tensor);
    const std::string expected(reinterpret_cast<const char*>(tensor.data()), tensor.bytes());

    const std::string format = field(item, "format").value;
    const Packing packing(shape, format == "kn4" ? PackFormat::kn4 : PackFormat::k4m4,
                          number("vector_len"), parse_tiling(tiling));
    std::string matrix = counting_int32(shape.rows * shape.cols);
    std::string stream(matrix.size(), 0);
    packing.pack(bytes_of(stream), bytes_of(matrix), 4);
    EXPECT_EQ(tiles_of(packing), tiles);
    EXPECT_EQ(stream, expected);

    work.write("x.npy", format_npy_header({DType::int32, tensor.spec().shape, false}) + matrix);
    const auto result_of = [&](const std::string& command) {
      const Outcome outcome =
          work.cubesim(fmt::format("{} --format {} --vector-len {} --tiling '{}'", command, format,
                                   number("vector_len"), tiling));
      EXPECT_EQ(outcome.status, 0) << command << outcome.err;
      return work.read("y.bin");
    };
    EXPECT_EQ(result_of("convert x.npy y.bin"), expected);
    EXPECT_EQ(result_of("convert " + golden + " y.bin --unpack"), matrix);
    for (const std::string chip : {"910b2", "950"}) {
      const std::string run = "run pack --out y=y.bin --chip " + chip;
      EXPECT_EQ(result_of(run + " --in x=x.npy"), expected);
      EXPECT_EQ(result_of(fmt::format("{} --unpack --in x={}", run, golden)), matrix);
    }
  }
}

class ConvertCommand : public ::testing::Test {
 protected:
  ConvertCommand() {
    work.write("x.npy", format_npy_header({DType::int32, {19, 21}, false}) + matrix);
  }
  void convert(const std::string& arguments) const {
    const Outcome outcome = work.cubesim("convert " + arguments);
    EXPECT_EQ(outcome.status, 0) << arguments << outcome.err;
  }

  Workspace work;
  std::string matrix = counting_int32(Index{19} * 21);
};

TEST_F(ConvertCommand, GoesThroughEachLayoutAndBackInBothKindsOfFile) {
  convert("x.npy packed.bin --to kn4 --tiling 0:8");
  for (const std::string layout : kLayouts) {
    SCOPED_TRACE(layout);
    const bool has_block = is_padding(parse_layout(layout));
    const std::string order = layout + (has_block ? " --block 5x8" : "");
    const Layout expected(parse_format("int32:" + layout + (has_block ? ":5x8" : "")), {19, 21});
    convert("x.npy y.bin --to " + order);
    EXPECT_EQ(work.read("y.bin"), laid_out(matrix, expected, 4));
    convert("y.bin back.npy --rows 19 --cols 21 --from int32:" + order);
    EXPECT_EQ(work.read("back.npy"), work.read("x.npy"));

    convert("packed.bin y.npy --dtype int32 --rows 19 --cols 21 --from kn4 --tiling 0:8 --to " +
            order);
    EXPECT_TRUE(work.read("y.npy").ends_with(work.read("y.bin")));
    convert("y.npy again.bin --rows 19 --cols 21 --to kn4 --tiling 0:8 --from " + order);
    EXPECT_EQ(work.read("again.bin"), work.read("packed.bin"));
  }
}

TEST_F(ConvertCommand, ReadsFortranOrderAndBatches) {
  const std::string counted = counting_int32(8);
  const auto elements = [&](const Indices& values) {
    std::string bytes;
    for (const Index value : values) bytes.append(counted, 4 * value, 4);
    return bytes;
  };
  work.write("f.npy", format_npy_header({DType::int32, {2, 4}, true}) + counted);
  convert("f.npy y.bin");
  EXPECT_EQ(work.read("y.bin"), elements({0, 2, 4, 6, 1, 3, 5, 7}));
  work.write("f.npy", format_npy_header({DType::int32, {2, 2, 2}, true}) + counted);
  convert("f.npy y.bin --to column");
  EXPECT_EQ(work.read("y.bin"), elements({0, 2, 4, 6, 1, 3, 5, 7}));
  convert("y.bin z.bin --from int32:column --batch 2 --rows 2 --cols 2");
  EXPECT_EQ(work.read("z.bin"), elements({0, 4, 2, 6, 1, 5, 3, 7}));
}

TEST_F(ConvertCommand, RefusesByNameAndWritesNothing) {
  work.write("x.bin", matrix);
  const std::string before = work.read("x.npy");
  for (const auto& [arguments, reason] : std::vector<std::pair<std::string, std::string>>{
           {"x.npy", "the file to write"},
           {"x.npy ./x.npy --to zN", "would replace the input"},
           {"missing.npy y.bin", "missing.npy"},
           {"x.npy y.txt", "y.txt"},
           {"x.npy y.bin --to k8m8", "'k8m8'"},
           {"x.npy y.bin --to NZ", "ambiguous"},
           {"x.npy y.bin --from mk --to kn4", "mk does not pair with kn4"},
           {"x.npy y.bin --from k4m4 --to kn4", "both packed"},
           {"x.npy y.bin --to kn4 --format kn4", "not both"},
           {"x.npy y.bin --unpack", "needs --format"},
           {"x.npy y.bin --to kn4 --vector-len 6", "vector_len is 6"},
           {"x.npy y.bin --to zN --tiling 0:8", "neither file is packed"},
           {"x.npy y.bin --to zN --block 4x4", "--block"},
           {"x.npy y.bin --to padding_row_major --block 0x4", "'0x4'"},
           {"x.npy y.bin --dtype fp32", "--dtype says fp32"},
           {"x.npy y.bin --rows 20", "--rows is 20"},
           {"x.bin y.bin --rows 19 --cols 21", "give --dtype"},
           {"x.bin y.bin --dtype int32", "give --rows and --cols"},
           {"x.bin y.bin --dtype int32 --rows 19 --cols 20", "has 1596 bytes"}}) {
    const Outcome outcome = work.cubesim("convert " + arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(reason));
    EXPECT_FALSE(work.has("y.bin") || work.has("y.txt")) << arguments;
  }
  EXPECT_EQ(work.read("x.npy"), before);
}

}  // namespace
}  // namespace cubesim::testing
