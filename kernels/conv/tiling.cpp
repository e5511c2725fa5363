#include "cubesim/kernels/conv/tiling.h"

#include <limits>
#include <numeric>

namespace cubesim::conv {
namespace {

constexpr Limits kExtent{1, 1 << 20};
constexpr Index kMostPixels = 512;  // of a default tile
constexpr Index kMostChannels = 256;

Index given_or(const Param<Index>& parameter, Index value) {
  return parameter.given() ? *parameter : value;
}

// For each count of tiles, the smallest multiple of `unit` that covers `extent`.
std::vector<Index> even_cuts(Index extent, Index unit, Index largest) {
  std::vector<Index> sizes{unit};
  for (Index size = 2 * unit; size <= largest; size += unit) {
    if (ceil_div(extent, size) < ceil_div(extent, size - unit)) sizes.push_back(size);
  }
  return sizes;
}

// What an L0 extent may be, smallest first. With no legal value, it is one that check() can name.
std::vector<Index> l0_choices(const Param<Index>& l0, const Param<Index>& l1, Index extent,
                              Index unit, Index largest) {
  if (l0.given()) return {l0};
  if (!l1.given()) return even_cuts(extent, unit, largest);
  std::vector<Index> sizes{unit};
  for (Index size = 2 * unit; size <= std::min(*l1, largest); size += unit) {
    if (l1 % size == 0) sizes.push_back(size);
  }
  return sizes;
}

Index most_rows(const Job& job) {
  return job.problem.tiled_output().cols % kFractalRows == 0 ? kMostPixels / kFractalRows : 1;
}

// The rings round some tiles up further than the rules of the conv tile do.
Index l1_bytes(const Job& job) {
  const DType dtype = job.problem.dtype;
  return job.stages.l1 *
             (job.window_room().bytes(L1, dtype) + job.weights_room().bytes(L1, dtype)) +
         (job.problem.bias ? job.bias_room().bytes(L1, DType::fp32) : 0);
}

// Limits of this kernel and of its instructions, beyond those rules.
struct Limit {
  std::string_view what;
  Index value;
  Index most;
};
std::optional<Limit> passed_limit(const Job& job, const Chip& chip) {
  const ConvTile& tile = job.tile;
  const Shape touched = tile.touched(job.problem);
  for (const Limit& limit : {
           Limit{"bytes of L1, as this kernel lays it out", l1_bytes(job), chip.buffers[L1]},
           Limit{"output pixels in one window", touched.rows * touched.cols, 32767},
           Limit{"input pixels in one window", tile.l1.h_in * tile.l1.w_in, 32767},
           Limit{"columns in one window (l1_cin x filter_h x filter_w)",
                 tile.l1.cin_fmap * job.problem.taps(), 65535},
           Limit{"as an extent of an mmad", std::max({tile.l0.h * tile.l0.w, tile.l0.k, tile.l0.n}),
                 Mmad::kMaxExtent},
       }) {
    if (limit.value > limit.most) return limit;
  }
  return std::nullopt;
}

// A rough count of cycles, only to rank tiles by.
double estimate(const Job& job, const Chip& chip, Index cores) {
  constexpr Index kGmBytesPerCycle = 64;
  constexpr Index kLoadCycles = 200;
  constexpr Index kIssuesEach = 5;  // an operation and its flags
  const ConvTile::L1Tile& l1 = job.tile.l1;
  const ConvTile::L0Tile& l0 = job.tile.l0;
  const DType dtype = job.problem.dtype;
  const Shape output = job.problem.tiled_output();
  const Index columns = ceil_div(job.out_channels, l0.n);
  const Index tiles =
      job.batch * job.bundles * columns * ceil_div(output.rows, l0.h) * ceil_div(output.cols, l0.w);
  const Index m = l0.h * l0.w / kFractalRows;
  const Index n = l0.n / kFractalRows;
  const Index k = job.depth() / c0(dtype);
  const Index steps = ceil_div(job.depth(), l0.k);
  const Index pieces = ceil_div(job.in_channels, l1.cin_fmap);

  const Index window = job.window_room().bytes(L1, dtype) / kGmBytesPerCycle + kLoadCycles;
  const Index weights = job.weights_room().bytes(L1, dtype) / kGmBytesPerCycle;
  const bool keeps_weights = pieces == 1 && job.bundles == 1 && cores % columns == 0;
  const Index loading = pieces * (window + (keeps_weights ? 0 : weights));
  const auto to_l0 = [&](Space space) {
    return static_cast<Index>(kFractalBytes / chip.paths[L1][space].bytes_per_cycle);
  };
  const Index feeding = k * (m * to_l0(L0A) * job.problem.across.stride + n * to_l0(L0B));
  const Index multiplying = k * m * n + steps * chip.cube.overhead;
  const Index stores = l0.w == output.cols ? 1 : l0.h;
  const Index issuing = (3 * steps + 2 * pieces + stores) *
                        (chip.scalar.tile_cycles + kIssuesEach * chip.scalar.issue_cycles);
  const Index storing = m * n * kFractalBytes / kGmBytesPerCycle + stores * kLoadCycles / 2;
  const Index per_tile = std::max({loading, feeding, multiplying, issuing}) + storing;
  return static_cast<double>(ceil_div(tiles, cores)) * static_cast<double>(per_tile) +
         static_cast<double>(window + weights);
}

class Chooser {
 public:
  Chooser(const TileParams& params, const Job& job, const Chip& chip, Index cores)
      : params_(params), chip_(chip), cores_(cores), trial_(job) {}

  // If nothing fits, it returns the smallest tile.
  Job choose() {
    const TileParams& p = params_;
    const Shape output = trial_.problem.output();
    const bool may_wrap = output.rows > 1 && output.cols % kFractalRows != 0 && !p.wrap.given() &&
                          !(p.l1_h.given() || p.l1_w.given() || p.l0_h.given() || p.l0_w.given());
    for (const auto& [l1, l0] : {std::pair{2, 2}, {1, 2}, {2, 1}, {1, 1}}) {
      trial_.stages = {given_or(p.l1_stages, l1), given_or(p.l0_stages, l0), p.l0c_stages};
      best_.reset();
      try_patches(p.wrap);
      if (may_wrap) try_patches(true);
      if (best_cycles_ < kNever) break;
    }
    return best_.value();
  }

 private:
  static constexpr double kNever = std::numeric_limits<double>::infinity();

  void try_patches(bool wrap) {
    const TileParams& p = params_;
    trial_.problem.wrap = wrap;
    const Shape output = trial_.problem.tiled_output();
    const std::vector<Index> channels =
        l0_choices(p.l0_n, p.l1_n, trial_.out_channels, kFractalRows, kMostChannels);
    for (const Index w : l0_choices(p.l0_w, p.l1_w, output.cols, kFractalRows, kMostPixels)) {
      for (const Index h : l0_choices(p.l0_h, p.l1_h, output.rows, 1,
                                      std::min(most_rows(trial_), kMostPixels / w))) {
        for (const Index n : channels) try_depths({.h = h, .w = w, .n = n});
      }
    }
  }

  void try_depths(const ConvTile::L0Tile& l0) {
    const TileParams& p = params_;
    if (p.l1_cin.given()) return try_tile(l0, p.l1_cin);
    // The fewest channels whose taps a given l0_k divides.
    const Index width = c0(trial_.problem.dtype);
    const Index blocks = ceil_div(given_or(p.l0_k, 1), width);
    const Index least = blocks / std::gcd(blocks, trial_.problem.taps()) * width;
    for (Index cin = least; cin < trial_.in_channels; cin *= 2) try_tile(l0, cin);
    if (trial_.in_channels % least == 0 || trial_.in_channels < least)
      try_tile(l0, trial_.in_channels);
  }

  void try_tile(const ConvTile::L0Tile& l0, Index cin) {
    const TileParams& p = params_;
    ConvTile& tile = trial_.tile;
    tile = {{.h_out = given_or(p.l1_h, l0.h),
             .w_out = given_or(p.l1_w, l0.w),
             .cin_fmap = cin,
             .cin_weight = given_or(p.l1_cin_w, cin),
             .n = given_or(p.l1_n, l0.n),
             .batch = 1},
            l0,
            true};
    const Shape window = tile.window(trial_.problem);
    tile.l1.h_in = window.rows;
    tile.l1.w_in = window.cols;
    tile.l0.k = given_or(p.l0_k, deepest_step());
    const double cycles = fits() ? estimate(trial_, chip_, cores_) : kNever;
    if (best_ && cycles >= best_cycles_) return;
    best_ = trial_;
    best_cycles_ = cycles;
  }

  Index deepest_step() {
    ConvTile& tile = trial_.tile;
    const Index width = c0(trial_.problem.dtype);
    tile.l0.k = width;
    const CubeBytes block = tile.bytes(trial_.problem, trial_.stages);
    const Index whole =
        std::gcd(tile.l1.cin_fmap, tile.l1.cin_weight) * trial_.problem.taps() / width;
    Index blocks = std::min({chip_.buffers[L0A] / block.l0a, chip_.buffers[L0B] / block.l0b,
                             Mmad::kMaxExtent / width, whole});
    while (blocks > 1 && whole % blocks != 0) --blocks;
    return std::max<Index>(blocks, 1) * width;
  }

  bool fits() const {
    const CubeBytes need = trial_.tile.bytes(trial_.problem, trial_.stages);
    const CubeBytes have = chip_.cube_buffers();
    return need.l1 <= have.l1 && need.l0a <= have.l0a && need.l0b <= have.l0b &&
           need.l0c <= have.l0c && need.bias <= have.bias && !passed_limit(trial_, chip_);
  }

  const TileParams& params_;
  const Chip& chip_;
  Index cores_;
  Job trial_;
  std::optional<Job> best_;
  double best_cycles_ = kNever;
};

}  // namespace

TileParams::TileParams(Parameters& kernel)
    : l1_h(kernel, "l1_h", kAuto, "output rows of one core's tile", kExtent),
      l1_w(kernel, "l1_w", kAuto, "output columns of one core's tile", kExtent),
      l1_n(kernel, "l1_n", kAuto, "output channels of one core's tile", kExtent),
      l1_cin(kernel, "l1_cin", kAuto, "input channels of one load from GM to L1", kExtent),
      l1_cin_w(kernel, "l1_cin_w", kAuto, "the same for the weights alone (default: l1_cin)",
               kExtent),
      l0_h(kernel, "l0_h", kAuto, "output rows of one mmad; divides l1_h", {1, Mmad::kMaxExtent}),
      l0_w(kernel, "l0_w", kAuto, "output columns of one mmad; divides l1_w",
           {1, Mmad::kMaxExtent}),
      l0_n(kernel, "l0_n", kAuto, "output channels of one mmad", {1, Mmad::kMaxExtent}),
      l0_k(kernel, "l0_k", kAuto, "k of one mmad; divides l1_cin x filter_h x filter_w",
           {1, Mmad::kMaxExtent}),
      wrap(kernel, "wrap", kAuto,
           "tile an output image as one long row (default: where that fills more of the cube)"),
      l1_stages(kernel, "l1_stages", kAuto, "copies of each L1 tile (default: 2 if they fit)",
                {1, 3}),
      l0_stages(kernel, "l0_stages", kAuto,
                "copies of each L0A and L0B tile (default: 2 if they fit)", {1, 3}),
      l0c_stages(kernel, "l0c_stages", 1, "copies of the accumulator", {1, 3}) {}

void TileParams::settle(Job& job, const Chip& chip, Index cores) {
  job = Chooser(*this, job, chip, cores).choose();
  const ConvTile& tile = job.tile;
  tile.check(job.problem, chip.cube_buffers(), job.stages);
  if (const auto limit = passed_limit(job, chip))
    refuse("the tile needs {} {}, but can have {}", limit->value, limit->what, limit->most);

  l1_h.default_to(tile.l1.h_out);
  l1_w.default_to(tile.l1.w_out);
  l1_n.default_to(tile.l1.n);
  l1_cin.default_to(tile.l1.cin_fmap);
  l1_cin_w.default_to(tile.l1.cin_weight);
  l0_h.default_to(tile.l0.h);
  l0_w.default_to(tile.l0.w);
  l0_n.default_to(tile.l0.n);
  l0_k.default_to(tile.l0.k);
  wrap.default_to(job.problem.wrap);
  l1_stages.default_to(job.stages.l1);
  l0_stages.default_to(job.stages.l0);
}

void TileParams::offer(Plan& plan, const Job& job) const {
  const auto offer_pair = [&](const Param<Index>& l0, const Param<Index>& l1, Index extent,
                              Index unit, Index largest) {
    const std::vector<Index> sizes = l0_choices(l0, l1, extent, unit, largest);
    plan.tune(l0, {sizes.begin(), sizes.end()});
  };
  const Shape output = job.problem.tiled_output();
  offer_pair(l0_h, l1_h, output.rows, 1, most_rows(job));
  offer_pair(l0_w, l1_w, output.cols, kFractalRows, kMostPixels);
  offer_pair(l0_n, l1_n, job.out_channels, kFractalRows, kMostChannels);
  plan.tune(l1_cin, doublings(c0(job.problem.dtype), job.in_channels));
  plan.tune(wrap, {false, true});
  plan.tune(l1_stages, {1, 2, 3});
  plan.tune(l0c_stages, {1, 2});
}

}  // namespace cubesim::conv
