// A product that the fixpipe puts straight into a vector core's UB, at a row and column of a tile
// of zeros. The vector core stores the tile whole.

#include "cubesim/kernels/matmul/product_kernel.h"
#include "cubesim/kernels/multiplier.h"

namespace cubesim::matmul {
namespace {

using Split = Fixpipe::Split;

constexpr Index kSide = 128;   // of one tile of the product, along m, n and k
constexpr Index kMargin = 32;  // the most zeros above and to the left of it, in UB
constexpr int kTileIsZeroed = 0;
constexpr int kTileIsFilled = 1;

class FixpipeInsert final : public ProductKernel {
 public:
  FixpipeInsert() : ProductKernel(CoreMix::both, 128) {}

  void plan(Plan& plan) override {
    if (plan.chip().paths[L0C][UB].bytes_per_cycle == 0) {
      refuse(
          "{} has no path from L0C to UB; run this on the 950, or go through GM as matmul_gelu "
          "does",
          plan.chip().name);
    }
    settle_product(plan);
    dst_rows.default_to(insert_row + m);
    dst_cols.default_to(insert_col + n);
    check_insertion();
    job_ = {.m = m, .n = n, .k = k, .relu = relu};
    job_.a = plan.input("a", A, {m, k});
    job_.b = plan.input("b", B, {k, n});
    whole_ = plan.output("c", C, {dst_rows, dst_cols});
    job_.c = whole_.block({insert_row, m}, {insert_col, n});
    declare_scales(plan);
    plan.instruction_limit = kMaxInstructionLimit;
  }

  void run(Core& core) const override {
    Tile<UB> tile(core, "c", C->dtype, {kMargin + kSide, kMargin + kSide});
    core.kind() == CoreKind::cube ? multiply(core, tile) : write_out(core, tile);
  }

  void verify(Verifier& verifier) const override {
    ProductKernel::verify(verifier);
    const std::vector<double> zeros(dst_cols);
    for (const Global& border : borders({0, 0})) {
      for (const Span row : Cuts(border.rows(), 1))
        verifier.expect_between(whole_, row, border.cols(), zeros.data(), zeros.data());
    }
  }

 private:
  // One tile of the product, and its place in UB.
  struct Piece {
    Span rows;
    Span cols;
    int sub_block;  // whose, without a split
    Shape margin;
    Shape each;  // what one vector core gets
  };

  bool keeps_sums() const override { return *split != Split::none; }

  void check_insertion() const {
    if (C->layout != LayoutKind::row)
      refuse("C is {}, but the tile in UB is row-major", to_string(*C));
    if (insert_row + m > dst_rows || insert_col + n > dst_cols) {
      refuse("{} x {} at ({}, {}) does not fit a destination of {} x {}", *m, *n, *insert_row,
             *insert_col, *dst_rows, *dst_cols);
    }
    if (*split == Split::none) return;
    if (C->dtype != accumulator_for(A->dtype) || relu || *quant != Quant::none) {
      refuse("a split allows no cast, scale or ReLU, so C must be {}",
             name(accumulator_for(A->dtype)));
    }
    if (*split == Split::m && m % 2 != 0)
      refuse("m is {}, but a split by m needs an even number", *m);
    if (*split == Split::n && n % 32 != 0)
      refuse("n is {}, but a split by n needs a multiple of 32", *n);
  }

  // The zeros that share a tile with the product. In UB it must start on a block.
  Shape margin() const {
    if (*split != Split::none) return {0, 0};
    return {std::min<Index>(insert_row, kMargin),
            std::min<Index>(insert_col, kMargin) / c0(C->dtype) * c0(C->dtype)};
  }

  // The four parts of the destination around the product and a margin.
  std::array<Global, 4> borders(Shape margin) const {
    const Span rows{insert_row - margin.rows, margin.rows + m};
    return {whole_.block({0, rows.begin}, {0, dst_cols}),
            whole_.block({rows.end(), dst_rows - rows.end()}, {0, dst_cols}),
            whole_.block(rows, {0, insert_col - margin.cols}),
            whole_.block(rows, {insert_col + n, dst_cols - insert_col - n})};
  }

  template <class Visit>
  void for_each_piece(const Core& core, Visit visit) const {
    const Cuts down(m, kSide);
    const Cuts across(n, kSide);
    const TileShare share({}, 1, {down.size(), across.size()}, core.block(), core.blocks());
    for (Index i = 0; i < share.size(); ++i) {
      const Span rows = down[share[i].row];
      const Span cols = across[share[i].col];
      visit(Piece{rows,
                  cols,
                  static_cast<int>(i % kVectorCoresPerCube),
                  {rows.begin == 0 ? margin().rows : 0, cols.begin == 0 ? margin().cols : 0},
                  {*split == Split::m ? rows.size / 2 : rows.size,
                   *split == Split::n ? cols.size / 2 : cols.size}});
    }
  }

  static TileView<UB> inner_part(TileView<UB>& tile, const Piece& piece) {
    tile.holds({piece.margin.rows + piece.each.rows, piece.margin.cols + piece.each.cols});
    return tile.view({piece.margin.rows, piece.each.rows}, {piece.margin.cols, piece.each.cols});
  }

  void multiply(Core& core, TileView<UB>& tile) const {
    Ring<L1> a(core, "a", 2, A->dtype, {kSide, kSide});
    Ring<L1> b(core, "b", 2, B->dtype, {kSide, kSide});
    Ring<L1> words(core, "quant_l1", 1, DType::u64, Capacity::line(kSide), {Pipe::MTE2, Pipe::FIX});
    Tile<FB> scales(core, "quant", DType::u64, Capacity::line(kSide));
    Ring<L0C> sums(core, "sums", 1, accumulator_for(A->dtype), {kSide, kSide});
    Multiplier multiplier(core, A->dtype, {kSide, kSide});
    for_each_piece(core, [&](const Piece& piece) {
      TileView<L0C>& sum = sums.acquire();
      for (const Span ks : Cuts(k, kSide)) {
        a.push(job_.a.block(piece.rows, ks));
        b.push(job_.b.block(ks, piece.cols));
        const TileView<L1>& left = a.front();
        multiplier.multiply(sum, left, b.front(), ks.begin > 0);
        a.pop();
        b.pop();
      }
      sums.publish();
      if (job_.scales) {
        words.push(job_.scales->block(piece.cols));
        load(scales, words.front());
        words.pop();
      }
      core.cross_wait({Pipe::FIX, kTileIsZeroed});
      if (*split == Split::none) {
        store(inner_part(tile, piece), piece.sub_block, sums.front(),
              {.relu = relu, .scale = job_.scale, .scales = job_.scales ? &scales : nullptr});
      } else {
        store(inner_part(tile, piece), *split, sums.front());
      }
      sums.pop();
      core.cross_set({CrossMode::cube_vector, Pipe::FIX, kTileIsFilled});
    });
  }

  void write_out(Core& core, TileView<UB>& tile) const {
    const int me = core.sub_block();
    const Flag stored = core.new_flag(Pipe::MTE3, Pipe::V);
    for_each_piece(core, [&](const Piece& piece) {
      inner_part(tile, piece);
      vec::fill(tile, 0);
      core.cross_set({CrossMode::cube_vector, Pipe::V, kTileIsZeroed});
      core.cross_wait({Pipe::MTE3, kTileIsFilled});
      const Index row = insert_row + piece.rows.begin - piece.margin.rows +
                        (*split == Split::m ? me * piece.each.rows : 0);
      const Index col = insert_col + piece.cols.begin - piece.margin.cols +
                        (*split == Split::n ? me * piece.each.cols : 0);
      if (*split != Split::none || piece.sub_block == me)
        store(whole_.block({row, tile.shape.rows}, {col, tile.shape.cols}), tile);
      core.sync(stored);
    });
    zero_borders(core, tile);
  }

  void zero_borders(Core& core, TileView<UB>& tile) const {
    bool is_zeroed = false;
    Index task = 0;
    for (const Global& border : borders(margin())) {
      for (const Span rows : Cuts(border.shape().rows, kSide)) {
        for (const Span cols : Cuts(border.shape().cols, kSide)) {
          if (task++ % (kVectorCoresPerCube * core.blocks()) !=
              kVectorCoresPerCube * core.block() + core.sub_block())
            continue;
          if (!std::exchange(is_zeroed, true)) {
            tile.holds({kSide, kSide});
            vec::fill(tile, 0);
            core.sync({Pipe::V, Pipe::MTE3});
          }
          store(border.block(rows, cols), tile.view({0, rows.size}, {0, cols.size}));
        }
      }
    }
  }

  static constexpr Limits kPlace{0, 0xFFFF'FFFF};
  Choice<Split> split{*this,
                      "split",
                      Split::none,
                      {"none", "m", "n"},
                      "give each vector core half of the rows, or of the columns"};
  Param<Index> insert_row{*this, "insert_row", 0, "where the product's first row lands in c",
                          kPlace};
  Param<Index> insert_col{*this, "insert_col", 0, "where its first column lands", kPlace};
  Param<Index> dst_rows{*this, "dst_rows", kAuto, "of c (default: insert_row + m)"};
  Param<Index> dst_cols{*this, "dst_cols", kAuto, "of c (default: insert_col + n)"};

  Global whole_;
};

CUBESIM_KERNEL(FixpipeInsert, "fixpipe_insert",
               "A x B, inserted into zeros in UB by the fixpipe (950)");

}  // namespace
}  // namespace cubesim::matmul
