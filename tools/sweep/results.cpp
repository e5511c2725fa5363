#include "cubesim/tools/sweep/results.h"

#include <map>

#include "cubesim/sim/trace/report.h"

namespace cubesim::sweep {

using Status = Row::Status;

Results::Results(std::vector<Entry> entries, WorkerPool& pool) : entries_(std::move(entries)) {
  constexpr int kAttempts = 10;
  rank();
  std::map<std::string, Row> winners;
  std::map<std::string, int> attempts;
  for (Entry& entry : entries_) {
    const std::string problem = entry.row.problem;
    if (entry.row.status != Status::ok || winners.contains(problem) ||
        ++attempts[problem] > kAttempts)
      continue;
    Row final_run = pool.run_one({entry.number, entry.point, true});
    // What stops the run with data, such as too little memory, is no fault of this point.
    if (final_run.status == Status::invalid)
      refuse("the best point cannot be run with its data: {}; pass --no-verify to skip that",
             final_run.reason);
    if (final_run.status == Status::ok) {
      winners[problem] = std::move(final_run);
    } else {
      entry.row = std::move(final_run);
    }
  }
  rank();

  std::map<std::string, Problem> by_name;
  for (const Entry& entry : entries_) {
    if (entry.row.status == Status::ok) by_name[entry.row.problem].ranking.push_back(&entry);
  }
  for (auto& [name, problem] : by_name) {
    problem.name = name;
    if (winners.contains(name)) problem.winner = std::move(winners[name]);
    problems_.push_back(std::move(problem));
  }
  std::ranges::sort(problems_, {}, [](const Problem& problem) {
    return std::ranges::min(problem.ranking, {}, &Entry::number)->number;
  });
}

void Results::rank() {
  std::ranges::sort(entries_, {}, [](const Entry& entry) {
    return std::tuple(entry.row.status != Status::ok, entry.row.time_us, entry.number);
  });
}

Index Results::count(Status status) const {
  return std::ranges::count(entries_, status, [](const Entry& entry) { return entry.row.status; });
}

int Results::exit_status() const {
  if (std::ranges::any_of(problems_,
                          [](const Problem& problem) { return problem.winner.has_value(); }))
    return 0;
  return static_cast<int>(count(Status::invalid) == std::ssize(entries_) ? Report::Status::invalid
                                                                         : Report::Status::fault);
}

std::string Results::failure() const {
  const auto failed = std::ranges::find_if(
      entries_, [](const Entry& entry) { return entry.row.status != Status::ok; });
  if (failed == entries_.end()) return "there is no winner: no point is left to run";
  return fmt::format("there is no winner; the first point that failed is {}: {}",
                     name(failed->row.status), failed->row.reason);
}

}  // namespace cubesim::sweep
