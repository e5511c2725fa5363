#include "cubesim/sim/data/conv_tile.h"

#include <numeric>

#include "cubesim/sim/support/error.h"

namespace cubesim {
namespace {

struct Extent {
  std::string_view name;
  Index value;

  void at_most(Extent limit) const {
    if (value > limit.value)
      refuse("{} = {} is larger than {} = {}", name, value, limit.name, limit.value);
  }
  void divides(Extent whole) const {
    if (whole.value % value != 0)
      refuse("{} = {} does not divide {} = {}", name, value, whole.name, whole.value);
  }
  void multiple_of(Index unit) const {
    if (value % unit != 0) refuse("{} = {} must be a multiple of {}", name, value, unit);
  }
  void in_units(Index unit, Extent limit) const {
    multiple_of(unit);
    at_most({limit.name, round_up(limit.value, unit)});
  }
};

void check_l1(const ConvTile::L1Tile& l1, const ConvProblem& problem) {
  const Shape output = problem.tiled_output();
  Extent{"l1_h", l1.h_out}.at_most(
      {problem.wrap ? "the wrapped output's height" : "the output's height", output.rows});
  if (l1.h_out > 1 && output.cols % kFractalRows != 0) {
    refuse("l1_h = {} must be 1, since the output's width, {}, is not a multiple of {}", l1.h_out,
           output.cols, kFractalRows);
  }
  Extent{"l1_w", l1.w_out}.in_units(kFractalRows, {"the output's padded width", output.cols});
  Extent{"tileHin", l1.h_in}.at_most({"the input's height", problem.down.input});
  Extent{"tileWin", l1.w_in}.at_most({"the input's width", problem.across.input});
  for (const Extent cin : {Extent{"l1_cin", l1.cin_fmap}, Extent{"l1_cin_w", l1.cin_weight}})
    cin.in_units(c0(problem.dtype), {"the padded input channels", problem.in_channels});
  Extent{"l1_n", l1.n}.in_units(
      kFractalRows, {"a group's padded output channels", problem.out_channels / problem.groups});
  if (l1.batch != 1) refuse("tileBatch = {} must be 1", l1.batch);
}

void check_l0(const ConvTile& tile, const ConvProblem& problem) {
  const Extent w{"l0_w", tile.l0.w}, k{"l0_k", tile.l0.k}, n{"l0_n", tile.l0.n};
  Extent{"l0_h", tile.l0.h}.divides({"l1_h", tile.l1.h_out});
  w.multiple_of(kFractalRows);
  w.divides({"l1_w", tile.l1.w_out});
  k.multiple_of(c0(problem.dtype));
  k.divides({"l1_cin x filter_h x filter_w", tile.l1.cin_fmap * problem.taps()});
  k.divides({"l1_cin_w x filter_h x filter_w", tile.l1.cin_weight * problem.taps()});
  n.multiple_of(kFractalRows);
  n.at_most({"l1_n", tile.l1.n});
}

void check_fit(const ConvTile& tile, const ConvProblem& problem, const CubeBytes& capacity,
               CubeStages stages) {
  const CubeBytes needed = tile.bytes(problem, stages);
  std::string problems;
  const auto fit = [&](std::string_view buffer, Index CubeBytes::*bytes, Index copies,
                       const std::string& contents) {
    if (needed.*bytes <= capacity.*bytes) return;
    problems += fmt::format("{}{} needs {} B and has {} B, for {}{}", problems.empty() ? "" : "; ",
                            buffer, needed.*bytes, capacity.*bytes, contents,
                            copies == 1 ? "" : fmt::format(" in {} stages", copies));
  };
  const ConvTile::L0Tile& l0 = tile.l0;
  const Shape window = tile.window(problem);
  fit("L0A", &CubeBytes::l0a, stages.l0, fmt::format("{} pixels x {}", l0.h * l0.w, l0.k));
  fit("L0B", &CubeBytes::l0b, stages.l0, fmt::format("weights {} x {}", l0.k, l0.n));
  fit("L0C", &CubeBytes::l0c, stages.l0c, fmt::format("{} pixels x {}", l0.h * l0.w, l0.n));
  fit("L1", &CubeBytes::l1, stages.l1,
      fmt::format("a window {} x {} x {} and weights {} x {} x {} x {}", tile.l1.cin_fmap,
                  window.rows, window.cols, tile.l1.n, tile.l1.cin_weight, problem.down.filter,
                  problem.across.filter));
  fit("BT", &CubeBytes::bias, 1, fmt::format("{} bias values", l0.n));
  if (!problems.empty()) refuse("the tile does not fit: {}", problems);
}

}  // namespace

bool ConvTile::valid() const {
  return std::min({l1.h_in, l1.h_out, l1.w_in, l1.w_out, l1.cin_fmap, l1.cin_weight, l1.n,
                   l1.batch}) > 0 &&
         (!has_l0 || std::min({l0.h, l0.w, l0.k, l0.n}) > 0);
}

Shape ConvTile::touched(const ConvProblem& problem) const {
  if (!problem.wrap) return {l1.h_out, l1.w_out};
  const Shape output = problem.output();
  const Index latest_start = output.cols - std::gcd(l1.w_out, output.cols);
  return {std::min(ceil_div(latest_start + l1.w_out, output.cols), output.rows), output.cols};
}

Shape ConvTile::window(const ConvProblem& problem) const {
  const Shape outputs = touched(problem);
  return {problem.down.window(outputs.rows), problem.across.window(outputs.cols)};
}

CubeBytes ConvTile::bytes(const ConvProblem& problem, CubeStages stages) const {
  const Index m = l0.h * l0.w;
  const Format format{problem.dtype};
  CubeBytes result;
  if (has_l0) {
    result = CubeTile({m, m}, {l0.k, l0.k, l0.k}, {l0.n, l0.n})
                 .bytes({format, format, format, problem.bias}, stages);
  }
  const Shape pixels = window(problem);
  const auto stored = [&](Index elements) {
    return blocks_for(elements, problem.dtype) * kBlockBytes;
  };
  result.l1 = stages.l1 * (stored(pixels.rows * pixels.cols * l1.cin_fmap) +
                           stored(l1.n * l1.cin_weight * problem.taps())) +
              (problem.bias ? round_up(l1.n * 4, kBlockBytes) : 0);
  return result;
}

void ConvTile::check(const ConvProblem& problem, const CubeBytes& capacity,
                     CubeStages stages) const {
  if (!valid()) refuse("every extent must be above 0 in {}", to_string(*this));
  check_l1(l1, problem);
  if (has_l0) check_l0(*this, problem);
  check_fit(*this, problem, capacity, stages);
}

std::string to_string(const ConvTile& tile) {
  const ConvTile::L1Tile& l1 = tile.l1;
  return fmt::format(
      "ConvTile: {{tileL1Info: {{tileHin: {}, tileHout: {}, tileWin: {}, tileWout: {}, "
      "tileCinFmap: {}, tileCinWeight: {}, tileN: {}, tileBatch: {}}}, "
      "tileL0Info: {{tileH: {}, tileW: {}, tileK: {}, tileN: {}}}, setL0Tile: {}}};",
      l1.h_in, l1.h_out, l1.w_in, l1.w_out, l1.cin_fmap, l1.cin_weight, l1.n, l1.batch, tile.l0.h,
      tile.l0.w, tile.l0.k, tile.l0.n, tile.has_l0);
}

}  // namespace cubesim
