// y = x in a packed order, or back. Each piece is loaded, reordered by a gather, and stored.

#include <cstring>

#include "cubesim/kernels/pack/pieces.h"
#include "cubesim/kernels/placement.h"
#include "cubesim/kernels/vector_kernel.h"

namespace cubesim::pack {
namespace {

enum class Way { load, store };

void copy_runs(Core& core, Way way, Address ub, const Global& tensor, const Runs& runs,
               Where where = {}) {
  const bool loads = way == Way::load;
  const bool gap_fits = runs.pitch - runs.bytes <= PaddedCopy::kMaxGap;
  const Index gap = gap_fits ? runs.pitch - runs.bytes : 0;
  for (const Span some : Cuts(runs.count, gap_fits ? runs.count : 1)) {
    const Address in_gm = tensor.address() + (runs.offset + some.begin * runs.pitch);
    const Address in_ub = ub + some.begin * runs.ub_pitch();
    core.padded_copy({.dst = loads ? in_ub : in_gm,
                      .src = loads ? in_gm : in_ub,
                      .bytes = runs.bytes,
                      .bursts = some.size,
                      .dst_gap = loads ? 0 : gap,
                      .src_gap = loads ? gap : 0},
                     where);
  }
}

class Pack final : public Kernel {
 public:
  Pack() : Kernel(CoreMix::vector) {}

  void plan(Plan& plan) override {
    plan.infer_shape("x", {&rows, &cols});
    dtype.default_to(plan.format_of("x", {dtype}).dtype);
    if (dtype == DType::u64) refuse("dtype cannot be u64");
    packing_.emplace(Shape{rows, cols}, *format, vector_len, parse_tiling(*tiling));
    x_ = plan.input("x", {dtype}, {rows, cols});
    y_ = plan.output("y", {dtype}, {rows, cols});
    choose_tile(plan.chip());
    pieces_ = cut_pieces(*packing_, cols, size_of(dtype), piece_bytes(),
                         plan.chip().largest_request_bytes());
    declare_tables(plan);
    plan.instruction_limit = kMaxInstructionLimit;
    tune_tile(plan, tile, stages, cores, plan.chip().vector_cores());
    plan.tile_text = to_string(VecTile{{*tile}});
  }

  void run(Core& core) const override {
    const Capacity words = Capacity::line(piece_bytes() / kWordBytes);
    Ring<UB> narrow(core, "narrow", 1, DType::int32, words);
    Ring<UB> table(core, "offsets", 1, DType::int32, words, kToVector);
    Ring<UB> in(core, "x", stages, DType::int32, words, kToVector);
    Ring<UB> out(core, "y", stages, DType::int32, words, kFromVector);
    const Grid* loaded = nullptr;
    for (Index next = core.block(); next < std::ssize(pieces_); next += core.blocks()) {
      const Piece& piece = pieces_[next];
      if (!piece.grid.has_whole_words()) {
        move_cells(core, narrow, piece);
        continue;
      }
      if (loaded == nullptr || *loaded != piece.grid) {
        if (loaded != nullptr) table.pop();
        table.push(offsets_.block(tables_.at(piece.grid)));
        loaded = &piece.grid;
      }
      copy_runs(core, Way::load, in.acquire().address, x_, source(piece));
      in.publish();
      const Address offsets = table.front().address;
      const Address from = in.front().address;
      gather(core, out.acquire().address, from, offsets, piece);
      in.pop();
      out.publish();
      copy_runs(core, Way::store, out.front().address, y_, result(piece));
      out.pop();
    }
    if (loaded != nullptr) table.pop();
  }

  // It walks the strips as the formats define them, and knows nothing of panels or pieces.
  void verify(Verifier& host) const override {
    Tensor expected(host[y_].spec());
    const Index size = size_of(dtype);
    Index in_stream = 0;
    const auto for_each_strip = [&](Span span, const auto& visit) {
      packing_->for_each_strips(span, [&](Strips strips) {
        for (const Span strip : Cuts({strips.begin, strips.count * strips.width}, strips.width))
          visit(strip);
      });
    };
    packing_->for_each_tile([&](Span down, Span across) {
      const auto emit_band = [&](Span band) {
        for_each_strip(across, [&](Span strip) {
          for (Index row = band.begin; row < band.end(); ++row, in_stream += strip.size) {
            const Index in_matrix = row * cols + strip.begin;
            std::memcpy(expected.data() + (unpack ? in_matrix : in_stream) * size,
                        host[x_].data() + (unpack ? in_stream : in_matrix) * size,
                        strip.size * size);
          }
        });
      };
      *format == PackFormat::kn4 ? emit_band(down) : for_each_strip(down, emit_band);
    });
    host.expect_same(y_, expected, false);
  }

 private:
  Index piece_bytes() const { return round_up(tile * size_of(dtype), kRepeatBytes); }
  Runs source(const Piece& piece) const { return unpack ? piece.in_stream() : in_matrix(piece); }
  Runs result(const Piece& piece) const { return unpack ? in_matrix(piece) : piece.in_stream(); }
  Runs in_matrix(const Piece& piece) const { return piece.in_matrix(cols * size_of(dtype)); }
  Index repeats_for(const Piece& piece) const {
    return ceil_div(result(piece).ub_bytes(), kRepeatBytes);
  }

  void choose_tile(const Chip& chip) {
    const Index size = size_of(dtype);
    const Index buffers = 2 * stages + 2;
    // Small enough that every core gets a few pieces, over which its table pays off.
    Index bytes = 1 << 14;
    while (bytes > kMinPieceBytes &&
           (4 * bytes * cores > rows * cols * size || buffers * bytes > chip.buffers[UB]))
      bytes /= 2;
    tile.default_to(bytes / size);
    if (tile * size < kMinPieceBytes)
      refuse("tile is {}, but must be at least {} for {}", *tile, kMinPieceBytes / size,
             name(*dtype));
    if (const auto problem = misfit(chip, {{UB, buffers * piece_bytes()}}))
      refuse("the tile does not fit: {}, for {} buffers of {} elements", *problem, buffers, *tile);
  }

  // The host works out one table for each grid, as it would a kernel's tiling data.
  void declare_tables(Plan& plan) {
    if (plan.has_input("offsets"))
      refuse("the input 'offsets' is the kernel's own, and not a file");
    tables_.clear();
    Index words = 0;
    for (const Piece& piece : pieces_) {
      if (!piece.grid.has_whole_words()) continue;
      const Span table{words, repeats_for(piece) * kRepeatBytes / kWordBytes};
      if (tables_.try_emplace(piece.grid, table).second) words = table.end();
    }
    if (words == 0) return;
    offsets_ = plan.input("offsets", {DType::int32}, {words}, [this](Tensor& tensor) {
      std::memset(tensor.data(), 0, tensor.bytes());
      for (const auto& [grid, table] : tables_)
        write_offsets(reinterpret_cast<std::int32_t*>(tensor.data()) + table.begin, grid, unpack);
    });
  }

  void gather(Core& core, Address to, Address from, Address offsets, const Piece& piece) const {
    for (const Span repeats : Cuts(repeats_for(piece), kMaxRepeats)) {
      core.gather({.dtype = DType::int32,
                   .dst = {to + repeats.begin * kRepeatBytes},
                   .table = from,
                   .table_bytes = source(piece).ub_bytes(),
                   .offsets = offsets + repeats.begin * kRepeatBytes,
                   .repeats = repeats.size});
    }
  }

  // Cells of less than a word get a block of UB each, so the transfers alone reorder them.
  void move_cells(Core& core, Ring<UB>& ring, const Piece& piece) const {
    const Grid& grid = piece.grid;
    const auto copy = [&](Way way, Address ub, const Global& tensor, bool is_stream) {
      if (!is_stream) return copy_runs(core, way, ub, tensor, in_matrix(piece));
      for (Index band = 0; band < grid.bands; ++band) {
        copy_runs(core, way, ub + band * grid.height * kBlockBytes, tensor,
                  {piece.stream_offset + band * piece.stream_pitch, grid.cell_bytes, grid.height,
                   grid.cell_bytes});
      }
    };
    copy(Way::load, ring.acquire().address, x_, unpack);
    ring.publish();
    copy(Way::store, ring.front().address, y_, !unpack);
    ring.pop();
  }

  Param<DType> dtype{*this, "dtype", DType::fp16, "of the tensors"};
  Param<Index> rows{*this, "rows", 1024, "of x and y"};
  Param<Index> cols{*this, "cols", 1024, "of x and y"};
  Choice<PackFormat> format{*this, "format", PackFormat::k4m4, pack_format_names(),
                            "the packed order: of a left operand, or of a right one"};
  Param<Index> vector_len{*this, "vector_len", 4, "the width of a strip: 4, 8, 12 or 16"};
  Param<std::string> tiling{*this, "tiling", "none",
                            "steps AXIS:SIZE[:reverse], outermost first, such as 0:8,1:16:reverse"};
  Param<bool> unpack{*this, "unpack", false, "the inverse: x is packed, and y is the matrix"};
  Param<Index> tile{*this, "tile", kAuto, "elements in one load; it does not change y",
                    kTileLimits};
  Param<Index> stages{*this, "stages", 2, "copies of each buffer", kStageLimits};

  std::optional<Packing> packing_;
  std::vector<Piece> pieces_;
  std::map<Grid, Span> tables_;  // where each lies in `offsets`
  Global x_, y_, offsets_;
};

CUBESIM_KERNEL(Pack, "pack", "y = x, tiled and packed as k4m4 or kn4, or the inverse");

}  // namespace
}  // namespace cubesim::pack
