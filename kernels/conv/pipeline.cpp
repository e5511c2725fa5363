// What conv2d does on a core: GM -> L1 -> L0A (by img2col) and L0B -> cube -> L0C -> GM.

#include "cubesim/kernels/conv/window.h"

namespace cubesim::conv {
namespace {

// A part of the output.
struct Block {
  Index image;
  Index bundle;
  Patch patch;
  Span channels;
};

// A ring in L1 that keeps its front tile for as long as that is the one asked for.
template <class Key>
class Kept {
 public:
  Kept(Core& core, std::string_view name, const Job& job, Capacity room, Where where = {})
      : ring_(core, name, job.stages.l1, job.problem.dtype, room, usual_handoff(L1), where) {}

  template <class Load>
  const TileView<L1>& get(const Key& key, Load load, Where where = {}) {
    if (held_ != key) {
      release(where);
      load(ring_.acquire(where));
      ring_.publish(where);
      held_ = key;
    }
    return ring_.front(where);
  }

  void release(Where where = {}) {
    if (held_) ring_.pop(where);
    held_.reset();
  }

 private:
  Ring<L1> ring_;
  std::optional<Key> held_;
};

class Pipeline {
 public:
  Pipeline(const Job& job, Core& core)
      : job_(job),
        core_(core),
        l1_(job.tile.l1),
        l0_(job.tile.l0),
        x_l1_(core, "x_l1", job, job.window_room()),
        w_l1_(core, "w_l1", job, job.weights_room()),
        x_l0_(core, "x_l0", job.stages.l0, job.problem.dtype, {l0_.h * l0_.w, l0_.k}),
        w_l0_(core, "w_l0", job.stages.l0, job.problem.dtype, {l0_.k, l0_.n}),
        y_l0_(core, "y_l0", job.stages.l0c, accumulator_for(job.problem.dtype),
              {l0_.h * l0_.w, l0_.n}, job.unit_flag ? kByUnitFlag : usual_handoff(L0C)) {
    if (!job.packed.bias) return;
    const DType dtype = job.packed.bias->dtype();
    bias_l1_.emplace(core, "bias_l1", 1, dtype, job.bias_room(), usual_handoff(L1), Where{});
    bias_.emplace(core, "bias", 1, dtype, job.bias_room(), usual_handoff(BT), Where{});
  }

  void run(const Block& tile) {
    for (const Span rows : Cuts(tile.patch.rows, l0_.h)) {
      for (const Span cols : Cuts(tile.patch.cols, l0_.w)) {
        for (const Span channels : Cuts(tile.channels, l0_.n)) {
          const Block part{tile.image, tile.bundle, {rows, cols}, channels};
          multiply(tile, part);
          write_out(part);
        }
      }
    }
  }

  void finish() {
    x_l1_.release();
    w_l1_.release();
  }

 private:
  // An operand with all of its input channels in L1 serves the whole tile. One that passes through
  // in pieces cannot stay, so only the part's share of it is loaded.
  void multiply(const Block& tile, const Block& part) {
    const Patch& patch = l1_.cin_fmap >= job_.in_channels ? tile.patch : part.patch;
    const Span channels = l1_.cin_weight >= job_.in_channels ? tile.channels : part.channels;
    const Index taps = job_.problem.taps();
    const Index per_plane = taps * c0(job_.problem.dtype);
    const Index first_plane =
        (part.image * job_.bundles + part.bundle) * (job_.depth() / per_plane);
    const Global weights = job_.packed.w.matrix(part.bundle);
    const Cuts w_pieces(job_.depth(), l1_.cin_weight * taps);

    if (bias_) load_bias(part);
    TileView<L0C>& sums = y_l0_.acquire();
    for (const Span x_piece : Cuts(job_.depth(), l1_.cin_fmap * taps)) {
      const Span planes{first_plane + x_piece.begin / per_plane, x_piece.size / per_plane};
      const Window window(job_, patch, planes);
      for (const Span ks : Cuts(x_piece, l0_.k)) {
        const Span w_piece = w_pieces[ks.begin / (l1_.cin_weight * taps)];
        const auto& x = x_l1_.get({patch, planes}, [&](TileView<L1>& dst) { window.load(dst); });
        const auto& w = w_l1_.get({part.bundle, w_piece, channels}, [&](TileView<L1>& dst) {
          load(dst, weights.block(w_piece, channels));
        });
        window.expand(x_l0_.acquire(), x, part.patch, ks.within(x_piece));
        x_l0_.publish();
        w_l0_.push(w.view(ks.within(w_piece), part.channels.within(channels)));
        add_product(sums, ks);
      }
    }
    y_l0_.publish();
  }

  void load_bias(const Block& part) {
    bias_l1_->push(job_.packed.bias->block({part.bundle, 1}, part.channels));
    bias_->push(bias_l1_->front());
    bias_l1_->pop();
  }

  void add_product(TileView<L0C>& sums, Span ks) {
    const bool adds_bias = ks.begin == 0 && bias_;
    const TileView<L0A>& x = x_l0_.front();
    const TileView<L0B>& w = w_l0_.front();
    mmad(sums, x, w,
         {.accumulate = ks.begin > 0,
          .bias = adds_bias ? &bias_->front() : nullptr,
          .unit_flag = unit_flag(ks.end() == job_.depth())});
    if (adds_bias) bias_->pop();
    x_l0_.pop();
    w_l0_.pop();
  }

  // The sums lie in groups of 16 channels, as NC1HWC0 has them.
  void write_out(const Block& part) {
    const TileView<L0C>& sums = y_l0_.front();
    const Global& y = job_.packed.y;
    const Shape output = job_.problem.tiled_output();
    const Index plane = output.rows * output.cols * kFractalRows;
    const Index first_channel =
        (part.image * job_.bundles + part.bundle) * job_.out_channels + part.channels.begin;
    const Patch& patch = part.patch;
    for (const Span rows : Cuts(patch.rows, patch.cols.size == output.cols ? patch.rows.size : 1)) {
      const Index pixel = rows.begin * output.cols + patch.cols.begin;
      core_.prepare_tile_operation();
      core_.fixpipe(
          {.dst = y.address() + (first_channel / kFractalRows * plane + pixel * kFractalRows) *
                                    size_of(y.dtype()),
           .src = sums.address + rows.within(patch.rows).begin * patch.cols.size * kSumRowBytes,
           .to = y.dtype(),
           .from = sums.dtype,
           .form = Fixpipe::Form::nz,
           .rows = rows.size * patch.cols.size,
           .cols = part.channels.size,
           .src_stride = sums.pitch,
           .dst_stride = core_.chip().fixpipe.nz_pitch_in_elements ? plane : plane / c0(y.dtype()),
           .relu = job_.relu,
           .unit_flag = unit_flag(true)});
    }
    y_l0_.pop();
  }

  UnitFlag unit_flag(bool last) const {
    return !job_.unit_flag ? UnitFlag::off : last ? UnitFlag::final : UnitFlag::keep;
  }

  const Job& job_;
  Core& core_;
  const ConvTile::L1Tile& l1_;
  const ConvTile::L0Tile& l0_;
  Kept<std::pair<Patch, Span>> x_l1_;
  Kept<std::tuple<Index, Span, Span>> w_l1_;
  Ring<L0A> x_l0_;
  Ring<L0B> w_l0_;
  Ring<L0C> y_l0_;
  std::optional<Ring<L1>> bias_l1_;
  std::optional<Ring<BT>> bias_;
};

}  // namespace

void run(const Job& job, Core& core) {
  const Shape output = job.problem.tiled_output();
  const Cuts rows(output.rows, job.tile.l1.h_out);
  const Cuts cols(output.cols, job.tile.l1.w_out);
  const Cuts channels(job.out_channels, job.tile.l1.n);
  const Index patches = rows.size() * cols.size();
  // A core of a grid walks its block by columns, so that grid is turned: in every order but a
  // swizzle, the channels then change fastest.
  const bool turned = job.order.kind == TileOrder::Kind::grid;
  const Shape grid{job.batch * patches, channels.size()};
  const TileShare share({job.order.kind, job.order.swizzle, job.order.cores.transposed()},
                        job.bundles, turned ? grid.transposed() : grid, core.block(),
                        core.blocks());
  if (share.size() == 0) return;

  Pipeline pipeline(job, core);
  for (Index i = 0; i < share.size(); ++i) {
    TileIndex at = share[i];
    if (turned) std::swap(at.row, at.col);
    pipeline.run({at.row / patches,
                  at.matrix,
                  {rows[at.row % patches / cols.size()], cols[at.row % cols.size()]},
                  channels[at.col]});
  }
  pipeline.finish();
}

}  // namespace cubesim::conv
