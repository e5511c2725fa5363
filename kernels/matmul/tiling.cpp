#include "cubesim/kernels/matmul/tiling.h"

#include <numeric>

namespace cubesim::matmul {
namespace {

constexpr Limits kExtent{1, 1 << 20};
constexpr Limits kStages{1, 4};

// The values that one L0 extent may take, largest first.
class Candidates {
 public:
  Candidates(const Param<Index>& l0, const Param<Index>& l1, Index preferred, Index granule) {
    if (l0.given()) {
      values_ = {l0};
    } else if (l1.given()) {
      values_ = {l1};
      const Index step = std::gcd(*l1, granule);
      for (Index value = std::min(l1 - 1, Mmad::kMaxExtent) / step * step; value > 0;
           value -= step) {
        if (l1 % value == 0) values_.push_back(value);
      }
    } else {
      is_free_ = true;
      for (values_ = {preferred}; values_.back() > granule;)
        values_.push_back(round_up(values_.back() / 2, granule));
    }
  }

  Index value() const { return values_[at_]; }
  bool can_shrink() const { return at_ + 1 < values_.size(); }
  bool is_free() const { return is_free_; }
  void shrink() { ++at_; }

 private:
  std::vector<Index> values_;
  std::size_t at_ = 0;
  bool is_free_ = false;
};

class Chooser {
 public:
  Chooser(TileParams& params, const TileParams::Problem& problem, const Chip& chip)
      : params_(params),
        problem_(problem),
        chip_(chip),
        granule_(cube_granule(problem.operands.a.dtype)) {}

  // Returns whether the result fits.
  bool choose(Index l1_stages, Index l0_stages) {
    params_.l1_stages.default_to(l1_stages);
    params_.l0_stages.default_to(l0_stages);
    constexpr Index kWidth = 256;
    const Format& c = problem_.operands.c;
    const Index unit = is_fractal(c.layout) ? std::max(granule_, c0(c.dtype)) : granule_;
    const Index height =
        std::clamp<Index>(chip_.buffers[L0C] / (4 * kWidth) / unit * unit, unit, kWidth);
    Candidates m(params_.l0_m, params_.l1_m, std::min(height, round_up(problem_.m, unit)), unit);
    Candidates n(params_.l0_n, params_.l1_n, std::min(kWidth, round_up(problem_.n, unit)), unit);
    while (true) {
      set_mn(m.value(), n.value());
      const bool fitted = choose_k();
      constexpr Index kWorthACore = 64;
      const auto may_shrink = [&](const Candidates& extent) {
        return extent.can_shrink() && (!fitted || (leaves_cores_idle() && extent.is_free() &&
                                                   extent.value() > kWorthACore));
      };
      if (!may_shrink(m) && !may_shrink(n)) return fitted;
      (may_shrink(m) && (m.value() >= n.value() || !may_shrink(n)) ? m : n).shrink();
    }
  }

 private:
  void set_mn(Index m, Index n) {
    params_.l0_m.default_to(m);
    params_.l0_n.default_to(n);
    params_.l1_m.default_to(m);
    params_.l1_n.default_to(n);
  }

  bool leaves_cores_idle() const {
    return 2 * ceil_div(problem_.m, params_.l1_m) * ceil_div(problem_.n, params_.l1_n) *
               problem_.tasks_per_tile <=
           problem_.cores;
  }

  // Loads from GM want rows of a whole request; a quarter of that keeps L0 double-buffered.
  bool choose_k() {
    const Index full_row = chip_.largest_request_bytes() / size_of(problem_.operands.a.dtype);
    Index step =
        std::min(std::clamp(full_row / 4, granule_, Mmad::kMaxExtent / granule_ * granule_),
                 round_up(problem_.k, granule_));
    for (const Param<Index>* l1 : {&params_.l1_k, &params_.l1_kb}) {
      if (l1->given()) step = std::min(step, std::max(*l1 / granule_ * granule_, granule_));
    }
    // A and B may differ in depth only by whole fractals.
    const bool must_match_b = params_.l1_kb.given() && params_.l1_kb % granule_ != 0;
    for (;; step = round_up(step / 2, granule_)) {
      params_.l0_k.default_to(step);
      for (Index steps = ceil_div(std::min(full_row, problem_.k), params_.l0_k); steps > 0;
           steps /= 2) {
        params_.l1_k.default_to(must_match_b ? *params_.l1_kb : steps * params_.l0_k);
        params_.l1_kb.default_to(params_.l1_k);
        if (fits()) return true;
      }
      if (step == granule_) return false;
    }
  }

  bool fits() const {
    const CubeProblem& operands = problem_.operands;
    const CubeBytes need = params_.tile().bytes(operands, params_.stages());
    const CubeBytes have = chip_.cube_buffers();
    const Capacity line = Capacity::line(params_.l1_n);
    const Index tables = (operands.bias ? line.bytes(L1, DType::fp32) : 0) +
                         (operands.per_column_scale ? line.bytes(L1, DType::u64) : 0);
    return need.l1 + tables <= have.l1 && need.l0a <= have.l0a && need.l0b <= have.l0b &&
           need.l0c <= have.l0c && need.bias <= have.bias && need.quant <= have.quant;
  }

  TileParams& params_;
  const TileParams::Problem& problem_;
  const Chip& chip_;
  Index granule_;
};

}  // namespace

TileParams::TileParams(Parameters& kernel)
    : l1_m(kernel, "l1_m", kAuto, "rows of one core's output tile", kExtent),
      l1_n(kernel, "l1_n", kAuto, "columns of one core's output tile", kExtent),
      l1_k(kernel, "l1_k", kAuto, "k of one load from GM to L1", kExtent),
      l1_kb(kernel, "l1_kb", kAuto, "the same for B alone (default: l1_k)", kExtent),
      l0_m(kernel, "l0_m", kAuto, "m of one mmad; divides l1_m", kExtent),
      l0_n(kernel, "l0_n", kAuto, "n of one mmad; divides l1_n", kExtent),
      l0_k(kernel, "l0_k", kAuto, "k of one mmad", kExtent),
      l1_stages(kernel, "l1_stages", kAuto, "copies of each L1 tile (default: 2 if they fit)",
                kStages),
      l0_stages(kernel, "l0_stages", kAuto,
                "copies of each L0A and L0B tile (default: 2 if they fit)", kStages),
      l0c_stages(kernel, "l0c_stages", 1, "copies of the accumulator", kStages) {}

void TileParams::choose(const Problem& problem, const Chip& chip) {
  Chooser chooser(*this, problem, chip);
  for (const auto& [l1, l0] : {std::pair{2, 2}, {2, 1}, {1, 2}, {1, 1}}) {
    if (chooser.choose(l1, l0)) return;
  }
}

}  // namespace cubesim::matmul
