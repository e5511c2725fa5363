#include "cubesim/sim/data/cube_tile.h"

#include "cubesim/sim/support/error.h"

namespace cubesim {
namespace {

struct Extent {
  std::string_view name;
  Index value;
};

void require_within(Extent l0, Extent l1) {
  if (l0.value > l1.value) {
    refuse("{} = {} is larger than {} = {}", l0.name, l0.value, l1.name, l1.value);
  }
}

void require_divides(Extent l0, Extent l1) {
  require_within(l0, l1);
  if (l1.value % l0.value != 0) {
    refuse("{} = {} does not divide {} = {}", l0.name, l0.value, l1.name, l1.value);
  }
}

void require_multiple(Extent extent, Index multiple, std::string_view operand,
                      const Format& format) {
  if (extent.value % multiple != 0) {
    refuse("{} = {} must be a multiple of {} when {} is {}", extent.name, extent.value, multiple,
           operand, to_string(format));
  }
}

void require_whole_fractals(Extent rows, Extent cols, std::string_view operand,
                            const Format& format) {
  if (!is_fractal(format.layout)) return;
  const Layout fractal(format, {1, 1});
  require_multiple(rows, fractal.rows.block, operand, format);
  require_multiple(cols, fractal.cols.block, operand, format);
}

void check_split_k(const CubeProblem& problem) {
  if (problem.c.dtype != accumulator_for(problem.a.dtype) || is_fractal(problem.c.layout)) {
    refuse("split_k needs C in {} and not in fractals, but C is {}",
           name(accumulator_for(problem.a.dtype)), to_string(problem.c));
  }
  if (problem.bias || problem.scale || problem.relu) {
    refuse("split_k cannot be combined with {}", problem.bias    ? "bias"
                                                 : problem.scale ? "quant"
                                                                 : "relu");
  }
}

void check_fit(const CubeTile& tile, const CubeBytes& needed, const CubeBytes& capacity,
               CubeStages stages) {
  std::string problems;
  const auto fit = [&](std::string_view buffer, Index CubeBytes::*bytes, Index copies,
                       auto describe) {
    if (needed.*bytes <= capacity.*bytes) return;
    problems += fmt::format(
        "{}{} needs {} B and has {} B, for {}{}", problems.empty() ? "" : "; ", buffer,
        needed.*bytes, capacity.*bytes, describe(),
        copies == 1 ? "" : fmt::format(" in {} stages of {} B", copies, needed.*bytes / copies));
  };
  const auto matrix = [](std::string_view what, Index rows, Index cols) {
    return [=] { return fmt::format("{} {} x {}", what, rows, cols); };
  };
  fit("L0A", &CubeBytes::l0a, stages.l0, matrix("A", tile.m[0], tile.k[0]));
  fit("L0B", &CubeBytes::l0b, stages.l0, matrix("B", tile.k[0], tile.n[0]));
  fit("L0C", &CubeBytes::l0c, stages.l0c, matrix("C", tile.m[0], tile.n[0]));
  fit("L1", &CubeBytes::l1, stages.l1, [&] {
    return matrix("A", tile.m[1], tile.k[1])() + matrix(" and B", tile.k[2], tile.n[1])();
  });
  fit("BT", &CubeBytes::bias, 1, matrix("bias", 1, tile.n[0]));
  fit("FB", &CubeBytes::quant, 1, matrix("quant words", 1, tile.n[0]));
  if (!problems.empty()) refuse("the tile does not fit: {}", problems);
}

}  // namespace

CubeTile::CubeTile(std::array<Index, 2> m, std::array<Index, 3> k, std::array<Index, 2> n,
                   bool split_k)
    : m(m), k{k[0], k[1], k[2] == 0 ? k[1] : k[2]}, n(n), split_k(split_k) {}

bool CubeTile::valid() const { return std::min({m[0], m[1], k[0], k[1], k[2], n[0], n[1]}) > 0; }

CubeBytes CubeTile::bytes(const CubeProblem& problem, CubeStages stages) const {
  const Index granule = cube_granule(problem.a.dtype);
  const auto area = [&](Index rows, Index cols) {
    return round_up(rows, granule) * round_up(cols, granule);
  };
  const Index a = size_of(problem.a.dtype);
  const Index b = size_of(problem.b.dtype);
  return {.l1 = stages.l1 * (area(m[1], k[1]) * a + area(k[2], n[1]) * b),
          .l0a = stages.l0 * area(m[0], k[0]) * a,
          .l0b = stages.l0 * area(k[0], n[0]) * b,
          .l0c = stages.l0c * area(m[0], n[0]) * 4,
          .bias = problem.bias ? n[0] * 4 : 0,
          .quant = problem.per_column_scale ? n[0] * 8 : 0};
}

void CubeTile::check(const CubeProblem& problem, const CubeBytes& capacity,
                     CubeStages stages) const {
  if (!valid()) refuse("every extent must be above 0 in {}", to_string(*this));
  const Extent l0_m{"l0_m", m[0]}, l0_n{"l0_n", n[0]}, l0_k{"l0_k", k[0]};
  const Extent l1_m{"l1_m", m[1]}, l1_n{"l1_n", n[1]}, l1_k{"l1_k", k[1]}, l1_kb{"l1_kb", k[2]};
  require_divides(l0_m, l1_m);
  require_divides(l0_n, l1_n);
  require_within(l0_k, l1_k);
  require_within(l0_k, l1_kb);

  require_multiple(l0_k, cube_granule(problem.a.dtype), "A", problem.a);
  require_multiple(l0_n, cube_granule(problem.b.dtype), "B", problem.b);
  if (is_column_major(problem.a.layout))
    require_multiple(l0_m, c0(problem.a.dtype), "A", problem.a);
  require_whole_fractals(l0_m, l1_k, "A", problem.a);
  require_whole_fractals(l1_kb, l0_n, "B", problem.b);
  require_whole_fractals(l0_m, l0_n, "C", problem.c);

  check_fit(*this, bytes(problem, stages), capacity, stages);
  if (split_k) check_split_k(problem);
}

std::string to_string(const CubeTile& tile) {
  return fmt::format(
      "CubeTile: {{m: {{{}, {}}}, k: {{{}, {}, {}}}, n: {{{}, {}}}, enableSplitK: {:d}}}; ",
      tile.m[0], tile.m[1], tile.k[0], tile.k[1], tile.k[2], tile.n[0], tile.n[1], tile.split_k);
}

}  // namespace cubesim
