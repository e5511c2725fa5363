#include "cubesim/sim/data/block_matrix.h"

#include <numeric>

#include "cubesim/sim/config/yaml.h"
#include "cubesim/sim/data/tensor_file.h"
#include "cubesim/sim/support/text.h"
#include "support/command.h"
#include "support/refuses.h"

namespace cubesim::testing {
namespace {

using ::testing::ElementsAre;
using Mask = std::vector<std::uint8_t>;

Tensor counting(const Extents& shape) {
  Tensor tensor({{DType::int32}, shape});
  auto* first = reinterpret_cast<std::int32_t*>(tensor.data());
  std::iota(first, first + tensor.rows() * tensor.cols(), 1);
  return tensor;
}

// A number, or lists of them to any depth.
std::vector<Index> numbers_in(const YamlNode& node) {
  if (node.kind == YamlNode::Kind::scalar) return {parse_integer(node.value)};
  std::vector<Index> all;
  for (const YamlNode& child : node.children)
    std::ranges::copy(numbers_in(child), std::back_inserter(all));
  return all;
}

void expect_transpose(const Tensor& turned, const Tensor& matrix) {
  ASSERT_THAT(turned.spec().shape, ElementsAre(matrix.cols(), matrix.rows()));
  for (Index i = 0; i < matrix.rows(); ++i) {
    for (Index j = 0; j < matrix.cols(); ++j) ASSERT_EQ(turned.at(j, i), matrix.at(i, j));
  }
}

TEST(BlockMatrix, MatchesTheGoldenCases) {
  const std::string path = shared_path("golden/block_sparse/cases.yaml");
  if (!std::filesystem::exists(path)) GTEST_SKIP() << path << " is absent";
  const YamlNode file = load_yaml(path);
  const std::vector<YamlNode>& cases = file.entries().at(0).children;
  ASSERT_FALSE(cases.empty());
  for (const YamlNode& golden : cases) {
    std::map<std::string, YamlNode> fields;
    for (const YamlNode& field : golden.children) fields.emplace(field.key, field);
    SCOPED_TRACE(fields.at("name").value);
    const auto list = [&](const char* key) { return numbers_in(fields.at(key)); };
    const Shape block{list("block_rows")[0], list("block_cols")[0]};
    const std::vector<Index> mask = list("mask");
    const BlockMatrix matrix = BlockMatrix::sparse({list("rows")[0], list("cols")[0]}, block,
                                                   Mask(mask.begin(), mask.end()));
    const BlockMatrix view = matrix.transposed();
    for (const BlockMatrix* either : {&matrix, &view}) {
      EXPECT_EQ(either->nnz(), list("nnz")[0]);
      EXPECT_EQ(either->csr().index_ptr, list("index_ptr"));
      EXPECT_EQ(either->csr().indices, list("indices"));
    }
    EXPECT_EQ(matrix.id_matrix(), list("ids"));
    EXPECT_EQ(view.id_matrix(), list("ids_transposed"));

    const Tensor values = counting({matrix.nnz(), block.rows, block.cols});
    Tensor dense({{DType::int32}, {matrix.shape().rows, matrix.shape().cols}});
    read_tensor_file(path_beside(path, fields.at("dense").value), dense);
    EXPECT_EQ(matrix.to_dense(values).values(), dense.values());
    expect_transpose(view.to_dense(values), dense);
  }
}

TEST(BlockMatrix, TransposedViewListsTheStoredColumns) {
  const BlockMatrix view = BlockMatrix::sparse({4, 3}, {2, 1}, Mask{0, 7, 1, 1, 0, 1}).transposed();
  EXPECT_EQ(view.shape(), (Shape{3, 4}));
  EXPECT_EQ(view.block(), (Shape{1, 2}));
  EXPECT_THAT(view.view_csr().index_ptr, ElementsAre(0, 1, 2, 4));
  EXPECT_THAT(view.view_csr().indices, ElementsAre(2, 0, 0, 2));
  EXPECT_THAT(view.view_csr().ids, ElementsAre(2, 0, 1, 3));
  EXPECT_THAT(view.to_dense(counting({4, 2})).values(),
              ElementsAre(0, 0, 5, 6, 1, 2, 0, 0, 3, 4, 7, 8));
  EXPECT_EQ(view.transposed().view_csr().indices, view.csr().indices);
}

TEST(BlockMatrix, DenseHasEveryBlockAndOrdinaryValues) {
  const BlockMatrix matrix = BlockMatrix::dense({4, 9}, {2, 3});
  EXPECT_THAT(matrix.id_matrix(), ElementsAre(0, 1, 2, 3, 4, 5));
  const Tensor values = counting({4, 9});
  EXPECT_EQ(matrix.to_dense(values).values(), values.values());
  expect_transpose(matrix.transposed().to_dense(values), values);
}

TEST(BlockMatrix, RefusalsNameTheValue) {
  const auto making = [](Shape shape, Shape block, std::size_t entries = 1) {
    return [=] { BlockMatrix::sparse(shape, block, Mask(entries)); };
  };
  EXPECT_THAT(making({0, 4}, {1, 1}), Refuses("0 rows"));
  EXPECT_THAT(making({4, 4}, {1, -2}), Refuses("-2 columns"));
  EXPECT_THAT(making({10, 4}, {3, 2}), Refuses("3 rows", "10"));
  EXPECT_THAT(making({4, 4}, {2, 2}, 5), Refuses("5 entries", "needs 4"));
  EXPECT_THAT(making({1 << 30, 1 << 30}, {1, 1}), Refuses("1073741824 x 1073741824"));

  const BlockMatrix upper = BlockMatrix::sparse({4, 4}, {2, 2}, Mask{1, 1, 0, 1});
  EXPECT_THAT([&] { upper.to_dense(counting({4, 4})); }, Refuses("[4, 4]", "[3, 2, 2]"));
  EXPECT_THAT([&] { upper.check(Triangle::zero_upper); }, Refuses("(0, 1)", "upper"));
  EXPECT_THAT([&] { upper.transposed().check(Triangle::zero_lower); }, Refuses("(1, 0)", "lower"));
  EXPECT_NO_THROW(upper.check(Triangle::zero_lower));
}

}  // namespace
}  // namespace cubesim::testing
