#pragma once

#include "cubesim/tools/sweep/worker_pool.h"

namespace cubesim::sweep {

/// The points that were run, and the winners among them.
class Results {
 public:
  struct Entry {
    Index number;
    Point point;
    Row row;
  };
  /// The points of one shape, fastest first. The first is the winner, once it has been confirmed.
  struct Problem {
    std::string name;
    std::vector<const Entry*> ranking;
    std::optional<Row> winner;  // its final run
  };

  /// Runs the fastest point of each problem again, with its data. One that is then wrong becomes a
  /// fault, and the next is tried, up to ten in all.
  Results(std::vector<Entry> entries, WorkerPool& pool);
  Results(Results&&) = default;

  /// Fastest first; equal times in the order of their numbers, and those without a time last.
  const std::vector<Entry>& entries() const { return entries_; }
  const std::vector<Problem>& problems() const { return problems_; }
  Index count(Row::Status status) const;
  /// 0 with a winner; otherwise 1 if the kernel was at fault, and 2 if every point was invalid.
  int exit_status() const;

  std::string csv() const;
  /// The counts, and for each problem the top ten with these columns, and how to rerun the best.
  std::string summary(const Study& study, const std::vector<std::string>& columns) const;
  /// Why there is no winner.
  std::string failure() const;

 private:
  void rank();

  std::vector<Entry> entries_;
  std::vector<Problem> problems_;
};

}  // namespace cubesim::sweep
