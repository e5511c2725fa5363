// Operations on whole tiles against their formulas. No test here puts a barrier between two.

#include "cubesim/sim/api/vector_ops.h"

#include "cubesim/sim/api/tile_ops.h"
#include "support/check_bench.h"

namespace cubesim::testing {
namespace {

using View = TileView<UB>;

// Small whole numbers, so that every result is exact in fp16 too.
double input(Index row, Index col) {
  return static_cast<double>((row * 7 + col * 3 + col / 61) % 11 - 5);
}

double over_row(Reduce::Kind kind, Index row, Index cols) {
  double result = input(row, 0);
  for (Index col = 1; col < cols; ++col) {
    const double value = input(row, col);
    result = kind == Reduce::Kind::sum   ? result + value
             : kind == Reduce::Kind::max ? std::max(result, value)
                                         : std::min(result, value);
  }
  return result;
}

class TileOps : public CheckBench,
                public ::testing::WithParamInterface<std::tuple<const char*, DType>> {
 protected:
  using Formula = std::function<double(Index row, Index col, Index cols)>;

  // Works on a view, which starts at column 16 of row 1 of a wider tile and must leave the rest of
  // that alone, and on a whole tile. `work` leaves its result in `x`.
  void expect(const std::function<void(View& x, View& scratch)>& work, const Formula& formula) {
    use_chip(std::get<0>(GetParam()));
    for (const Shape shape :
         {Shape{1, 1}, {3, 64}, {5, 129}, {9, 200}, {300, 5}, {2, 4200}, {1, 9000}}) {
      for (const Index margin : {0, 1}) check(shape, {margin, 16 * margin}, work, formula);
    }
    check({3, 20}, {1, 4200 / 16 * 16}, work, formula);
  }

 private:
  void check(Shape shape, Shape margin, const std::function<void(View&, View&)>& work,
             const Formula& formula) {
    SCOPED_TRACE(fmt::format("{} x {} at column {}", shape.rows, shape.cols, margin.cols));
    const DType dtype = std::get<1>(GetParam());
    const Shape whole{shape.rows + margin.rows, shape.cols + margin.cols + margin.rows * 3};
    std::vector<float> given(whole.rows * whole.cols, 99);
    std::vector<float> expected = given;
    for (Index row = 0; row < shape.rows; ++row) {
      for (Index col = 0; col < shape.cols; ++col) {
        const Index at = (row + margin.rows) * whole.cols + margin.cols + col;
        given[at] = static_cast<float>(input(row, col));
        expected[at] = static_cast<float>(formula(row, col, shape.cols));
      }
    }
    const Global data = tensor(fmt::format("x{}", ++tensors_), dtype, {whole.rows, whole.cols}, 0);
    device().write(data).assign(given);
    const auto body = [&](Core& core) {
      Tile<UB> tile(core, "x", dtype, whole);
      Tile<UB> scratch(core, "scratch", dtype, shape);
      load(tile, data);
      core.sync({Pipe::MTE2, Pipe::V});
      View x = margin.rows == 0 ? View(tile)
                                : tile.view({margin.rows, shape.rows}, {margin.cols, shape.cols});
      const Mask own = margin.rows == 0 ? Mask::lanes(3, 5) : Mask::counter(7);
      core.set_mask(own);
      work(x, scratch);
      EXPECT_TRUE(core.mask() == own);
      core.set_mask({});
      core.sync({Pipe::V, Pipe::MTE3});
      store(data, tile);
    };
    ASSERT_THAT(launch(body, {1, CoreMix::vector}), clean());
    EXPECT_TRUE(values(data) == expected);
  }

  int tensors_ = 0;
};

TEST_P(TileOps, ChainInPlaceAndThroughAnotherTile) {
  expect(
      [](View& x, View& y) {
        vec::mul(y, x, x);
        vec::sub(y, y, 3);
        vec::abs(x, x);
        vec::max(x, y, x);
      },
      [](Index row, Index col, Index) {
        const double x = input(row, col);
        return std::max(x * x - 3, std::abs(x));
      });
}

TEST_P(TileOps, UseOneRowForAll) {
  expect(
      [](View& x, View& y) {
        vec::convert(y, x.view({0, 1}, {0, x.shape.cols}));
        vec::sub(x, x, y);
      },
      [](Index row, Index col, Index) { return input(row, col) - input(0, col); });
}

TEST_P(TileOps, ReduceRowsAndUseOneValueForEach) {
  using enum Reduce::Kind;
  for (const Reduce::Kind kind : {sum, max, min}) {
    std::map<std::pair<Index, Index>, double> known;
    expect(
        [&](View& x, View&) {
          vec::RowReducer reducer(*x.core, "reducer", x.dtype, x.shape.rows);
          Tile<UB> each(*x.core, "each", x.dtype, Capacity::per_row(x.shape.rows));
          kind == sum   ? reducer.sum(each, x)
          : kind == max ? reducer.max(each, x)
                        : reducer.min(each, x);
          vec::add(each, each, 1);
          vec::sub(x, x, each);
        },
        [&](Index row, Index col, Index cols) {
          if (col == 0) known[{row, cols}] = over_row(kind, row, cols);
          return input(row, col) - known[{row, cols}] - 1;
        });
  }
}

TEST_P(TileOps, ConvertToAnotherWidthAndBack) {
  expect(
      [](View& x, View&) {
        Tile<UB> other(*x.core, "other", x.dtype == DType::fp16 ? DType::fp32 : DType::fp16,
                       x.shape);
        vec::convert(other, x);
        vec::mul(other, other, 2);
        vec::convert(x, other);
      },
      [](Index row, Index col, Index) { return 2 * input(row, col); });
}

TEST_P(TileOps, FillAboveADiagonal) {
  for (const Index diagonal : {-2, 70}) {
    expect(
        [&](View& x, View&) {
          vec::add(x, x, 1);
          vec::fill_above_diagonal(x, diagonal, 42);
          vec::mul(x, x, 2);
        },
        [&](Index row, Index col, Index) {
          return col > row + diagonal ? 84 : 2 * input(row, col) + 2;
        });
  }
}

INSTANTIATE_TEST_SUITE_P(Chips, TileOps,
                         ::testing::Combine(::testing::Values("910b2", "950"),
                                            ::testing::Values(DType::fp16, DType::fp32)));

using TileLimits = CheckBench;

TEST_F(TileLimits, MoreThan255RepeatsAreSplitAndNotRefused) {
  const Global y = tensor("y", DType::fp16, {1, 32650});
  const auto body = [&](Core& core) {
    Tile<UB> x(core, "x", DType::fp16, Capacity::line(32650));
    vec::fill(x, 3);
    vec::mul(x, x, 2);
    core.sync({Pipe::V, Pipe::MTE3});
    store(y, x);
  };
  EXPECT_THAT(launch(body, {1, CoreMix::vector}), clean());
  EXPECT_THAT(values(y), ::testing::Each(6));
}

TEST_F(TileLimits, ADestinationThatWouldOverwriteWhatIsStillToBeReadIsRefused) {
  use_chip("950");  // whose vector pipe is in order, so that no race would give it away
  using Work = void (*)(View&);
  for (const Work work :
       std::initializer_list<Work>{[](View& x) {
                                     vec::abs(x, x.view({0, 8}, {0, 8}));
                                   },
                                   [](View& x) { vec::transpose(x, x); },
                                   [](View& x) {
                                     vec::sub(x, x, x.view({0, 1}, {0, 32}));
                                   },
                                   [](View& x) {
                                     vec::abs(x.view({1, 31}, {0, 32}), x.view({0, 31}, {0, 32}));
                                   }}) {
    const auto body = [&](Core& core) {
      Tile<UB> x(core, "x", DType::fp32, {32, 32});
      vec::fill(x, 1);
      work(x);
    };
    EXPECT_THAT(launch(body, {1, CoreMix::vector}), only({"overlap"}));
  }
}

}  // namespace
}  // namespace cubesim::testing
