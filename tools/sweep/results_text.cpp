// The results of a sweep as a CSV, and for a terminal.

#include <fmt/format.h>

#include <charconv>

#include "cubesim/tools/sweep/results.h"

namespace cubesim::sweep {
namespace {

using Status = Row::Status;
using Cells = std::vector<std::string>;

// A spreadsheet would take text that starts like a formula for one.
std::string csv_cell(const std::string& text) {
  double number = 0;
  const bool is_number = std::from_chars(text.data(), text.data() + text.size(), number).ptr ==
                         text.data() + text.size();
  std::string safe = !is_number && text.find_first_of("=+-@\t\r") == 0 ? "'" + text : text;
  if (safe.find_first_of(",;\"\r\n\t") == std::string::npos) return safe;
  std::string quoted = "\"";
  for (const char letter : safe) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

template <class Value>
void add_new_keys(Cells& keys, const std::vector<std::pair<std::string, Value>>& entries) {
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const std::string& key = entries[i].first;
    if ((i >= keys.size() || keys[i] != key) && std::ranges::find(keys, key) == keys.end())
      keys.push_back(key);
  }
}

std::string table(const std::vector<Cells>& lines) {
  std::vector<std::size_t> widths(lines.front().size());
  for (const Cells& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i) widths[i] = std::max(widths[i], line[i].size());
  }
  std::string text;
  for (const Cells& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i)
      text += fmt::format("  {:>{}}", line[i], widths[i]);
    text += '\n';
  }
  return text;
}

}  // namespace

std::string Results::csv() const {
  Cells keys;
  Cells pipes(kUnitNames.begin(), kUnitNames.end());
  for (const Entry& entry : entries_) {
    add_new_keys(keys, entry.row.values);
    add_new_keys(pipes, entry.row.pipes);
  }
  std::string text;
  const auto add = [&](const std::string& cell) { text += csv_cell(cell) + ','; };
  for (const std::string& key : keys) add(key);
  text += "status,reason,cycles,time_us,bound_by,";
  for (const std::string& pipe : pipes) add(pipe + "_ratio");
  text.back() = '\n';
  for (const Entry& entry : entries_) {
    const Row& row = entry.row;
    for (const std::string& key : keys) add(row.value(key));
    add(std::string(name(row.status)));
    add(row.reason);
    text += row.status == Status::ok
                ? fmt::format("{},{},{},", row.cycles, row.time_us, row.bound_by)
                : ",,,";
    for (std::size_t i = 0; i < pipes.size(); ++i)
      text += i < row.pipes.size() ? fmt::format("{},", row.pipes[i].second) : ",";
    text.back() = '\n';
  }
  return text;
}

std::string Results::summary(const Study& study, const std::vector<std::string>& columns) const {
  constexpr std::size_t kTop = 10;
  std::string text = fmt::format("{}: {} point{}", study.kernel.name, entries_.size(),
                                 entries_.size() == 1 ? "" : "s");
  for (const Status status : {Status::ok, Status::invalid, Status::fault, Status::crashed}) {
    if (count(status) > 0) text += fmt::format(", {} {}", count(status), name(status));
  }
  text += '\n';
  for (const Problem& problem : problems_) {
    std::vector<Cells> lines{columns};
    lines[0].insert(lines[0].end(), {"time_us", "cycles", "bound_by"});
    for (std::size_t i = 0; i < std::min(problem.ranking.size(), kTop); ++i) {
      const Row& row = problem.ranking[i]->row;
      Cells& line = lines.emplace_back();
      for (const std::string& column : columns) line.push_back(row.value(column));
      line.insert(line.end(),
                  {fmt::format("{:.2f}", row.time_us), std::to_string(row.cycles), row.bound_by});
    }
    text += fmt::format("\n{}\n{}", problem.name, table(lines));
    if (problem.winner) {
      text += fmt::format("  The best, {}:\n  {}\n",
                          problem.winner->verified ? "verified" : "not verified",
                          study.command(problem.ranking.front()->point));
    } else {
      text += "  No winner: the fastest points were wrong when run with their data.\n";
    }
  }
  return text;
}

}  // namespace cubesim::sweep
