#pragma once

// What the host works out from a mask, and the scalar units read from GM.

#include "cubesim/sim/api/kernel.h"
#include "cubesim/sim/data/block_matrix.h"

namespace cubesim::sparse {

/// The first of 0 to `count` - 1 for which `holds` is true, or `count`. It must stay true after.
template <class Predicate>
Index first_where(Index count, Predicate holds) {
  Index low = 0;
  while (low < count) {
    const Index middle = low + (count - low) / 2;
    if (holds(middle)) {
      count = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

/// Integers in GM.
class Table {
 public:
  Table() = default;
  Table(Plan& plan, const std::string& name, const std::vector<Index>& values)
      : tensor_(plan.table(name, values)) {}

  Index at(Core& core, Index i, Where where = {}) const {
    return static_cast<Index>(core.read(tensor_.address(0, i), DType::int32, where));
  }
  /// From entry `i` up to the next.
  Span range(Core& core, Index i, Where where = {}) const {
    const Index begin = at(core, i, where);
    return {begin, at(core, i + 1, where) - begin};
  }

 private:
  Global tensor_;
};

struct CsrTables {
  CsrTables() = default;
  CsrTables(Plan& plan, const BlockCsr& csr)
      : index_ptr(plan, "index_ptr", csr.index_ptr), indices(plan, "indices", csr.indices) {}

  Table index_ptr;
  Table indices;
};

/// Cuts `tasks` into a run for each core, so that the longest takes as little work as it can.
/// Returns where each run begins, and where the last ends. `work_before(t)` is that of tasks 0 to
/// t - 1.
template <class Work>
std::vector<Index> balance(Index tasks, Index cores, Work work_before) {
  const auto cut = [&](Index limit) {
    std::vector<Index> edges{0};
    while (std::ssize(edges) <= cores) {
      const Index most = work_before(edges.back()) + limit;
      edges.push_back(first_where(tasks, [&](Index task) { return work_before(task + 1) > most; }));
    }
    return edges;
  };
  return cut(
      first_where(work_before(tasks), [&](Index limit) { return cut(limit).back() == tasks; }));
}

}  // namespace cubesim::sparse
