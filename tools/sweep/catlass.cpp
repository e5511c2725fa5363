#include "cubesim/tools/sweep/catlass.h"

#include <fmt/format.h>

#include <map>

#include "cubesim/sim/support/text.h"

namespace cubesim::sweep::catlass {
namespace {

constexpr std::string_view kHeader =
    "case_id,task_duration(us),device_id,operation,description,m,n,k,A,B,C";
constexpr CubeStages kBasicStages{2, 2, 1};

std::string operand_text(const Format& format) {
  constexpr std::array<std::string_view, 8> kLongNames{
      "RowMajor", "ColumnMajor", "zN", "nZ", "zZ", "nN", "PaddingRowMajor", "PaddingColumnMajor"};
  return fmt::format("{}x{}", format.dtype == DType::u8 ? "uint8" : name(format.dtype),
                     kLongNames.at(static_cast<std::size_t>(format.layout)));
}

// Its tiles read m x n x k.
std::string tile_text(const CubeTile& tile, int level) {
  return fmt::format("{}x{}x{}", tile.m[level], tile.n[level], tile.k[level]);
}

std::string describe(const CubeProblem& problem, const CubeTile& tile, const std::string& order) {
  return fmt::format("catlass_gemm_00_basic_matmul_{}_{}_{}_{}_{}_{}", operand_text(problem.a),
                     operand_text(problem.b), operand_text(problem.c), tile_text(tile, 1),
                     tile_text(tile, 0), order);
}

bool fits(const CubeTile& tile, const CubeProblem& problem, const Chip& chip) {
  const Index a = 2 * tile.m[0] * size_of(problem.a.dtype);
  const Index b = 2 * tile.n[0] * size_of(problem.b.dtype);
  return tile.k[0] <= tile.k[1] && (a + b) * tile.k[1] <= chip.buffers[L1] &&
         a * tile.k[0] <= chip.buffers[L0A] && b * tile.k[0] <= chip.buffers[L0B] &&
         4 * tile.m[0] * tile.n[0] <= chip.buffers[L0C];
}

bool obeys_rules(const CubeTile& tile, const CubeProblem& problem, const Chip& chip) try {
  tile.check(problem, chip.cube_buffers(), kBasicStages);
  return true;
} catch (const RequestError&) {
  return false;
}

struct Case {
  Case(const Row& row, Index id, Index device) {
    const auto number = [&](std::string_view key) { return parse_integer(row.value(key)); };
    const CubeTile tile({number("l0_m"), number("l1_m")}, {number("l0_k"), number("l1_k")},
                        {number("l0_n"), number("l1_n")});
    const TileOrder order = parse_tile_order(row.value("order"));
    const std::string swizzle =
        order.kind == TileOrder::Kind::swizzle ? to_string(order.swizzle) : row.value("order");
    std::string description = describe(
        {parse_format(row.value("A")), parse_format(row.value("B")), parse_format(row.value("C"))},
        tile, swizzle);
    // What the basic matmul never varies is added only where it differs.
    for (const auto& [key, basic] : {std::pair{"l1_stages", "2"},
                                     {"l0_stages", "2"},
                                     {"l0c_stages", "1"},
                                     {"split_k", "1"},
                                     {"preload", "false"},
                                     {"shuffle_k", "false"},
                                     {"unit_flag", "true"}}) {
      if (row.value(key) != basic) description += fmt::format("_{}-{}", key, row.value(key));
    }
    cells = {std::to_string(id), fmt::format("{:.3f}", row.time_us), std::to_string(device), "Gemm",
             description};
    for (const char* key : {"m", "n", "k", "A", "B", "C"}) cells.push_back(row.value(key));
    extras = {{{"l0_tile_shape", tile_text(tile, 0)},
               {"l1_tile_shape", tile_text(tile, 1)},
               {"swizzle", swizzle}}};
  }
  std::string line() const { return fmt::format("{}\n", fmt::join(cells, ",")); }

  std::vector<std::string> cells;
  std::array<std::pair<std::string, std::string>, 3> extras;
};

// By the points' numbers.
std::map<Index, Case> cases_of(const Results& results, Index device) {
  std::map<Index, const Row*> rows;
  for (const Results::Entry& entry : results.entries()) {
    if (entry.row.status == Row::Status::ok) rows[entry.number] = &entry.row;
  }
  std::map<Index, Case> cases;
  for (const auto& [number, row] : rows)
    cases.try_emplace(number, *row, std::ssize(cases) + 1, device);
  return cases;
}

}  // namespace

Candidates basic_space(const Chip& chip, const CubeProblem& problem, const std::string& filter,
                       const Grid& grid) {
  Candidates candidates;
  const auto consider = [&](const CubeTile& tile) {
    if (!fits(tile, problem, chip) ||
        describe(problem, tile, "swizzle3x0").find(filter) == std::string::npos)
      return;
    if (!obeys_rules(tile, problem, chip)) {
      ++candidates.dropped;
      return;
    }
    Point& point = candidates.points.emplace_back(Point{{"order", "swizzle:3:0"}});
    for (const auto& [key, value] : {std::pair{"l1_m", tile.m[1]},
                                     {"l1_n", tile.n[1]},
                                     {"l1_k", tile.k[1]},
                                     {"l0_m", tile.m[0]},
                                     {"l0_n", tile.n[0]},
                                     {"l0_k", tile.k[0]},
                                     {"l1_stages", kBasicStages.l1},
                                     {"l0_stages", kBasicStages.l0}}) {
      point.push_back({key, std::to_string(value)});
    }
  };
  for (Index m = grid.m.first; m <= grid.m.last; m += grid.step) {
    for (Index n = grid.n.first; n <= grid.n.last; n += grid.step) {
      for (Index l1_k = grid.l1_k.first; l1_k <= grid.l1_k.last; l1_k += grid.step) {
        for (Index l0_k = grid.l0_k.first; l0_k <= grid.l0_k.last; l0_k += grid.step)
          consider({{m, m}, {l0_k, l1_k}, {n, n}});
      }
    }
  }
  return candidates;
}

std::string csv(const Results& results, Index device) {
  std::string text = fmt::format("{}\n", kHeader);
  for (const auto& [number, each] : cases_of(results, device)) text += each.line();
  return text;
}

std::string listing(const Results& results, Index device) {
  constexpr std::size_t kDescription = 4;
  constexpr std::size_t kTop = 10;
  const std::map<Index, Case> cases = cases_of(results, device);
  const auto names = split(kHeader, ',');
  std::string text;
  for (const auto& [number, each] : cases) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      text += fmt::format("{:>17} : {}\n", names[i], each.cells[i]);
      if (i != kDescription) continue;
      for (const auto& [name, value] : each.extras)
        text += fmt::format("{:>17} : {}\n", name, value);
    }
    text += '\n';
  }
  text += fmt::format("Top 10:\n{}\n", kHeader);
  for (std::size_t i = 0; i < std::min(cases.size(), kTop); ++i)
    text += cases.at(results.entries()[i].number).line();
  return text;
}

}  // namespace cubesim::sweep::catlass
