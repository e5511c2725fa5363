#pragma once

#include <map>
#include <vector>

#include "cubesim/sim/check/touch.h"

namespace cubesim {

/// Past accesses to one tensor, indexed by position. Strided ranges are seen as boxes in a matrix
/// whose rows are one stride long, so that a tile meets only its neighbours.
class GmTouches {
 public:
  /// Replaces an access of the same range by the same pipe, which it outlasts.
  void add(const GmTouch& touch);
  /// Appends the accesses that share a byte with `range`.
  void find(const Range& range, std::vector<const GmTouch*>& found) const;

 private:
  // Boxes of one stride and of about one size.
  struct Group {
    Index stride;  // 0 for contiguous ranges, which all lie in row 0
    Index height;  // powers of two that no box exceeds
    Index width;
    // By band of `height` rows, then by first column.
    std::multimap<std::pair<Index, Index>, GmTouch> boxes;
  };
  static void find_in(const Group& group, const Range& range, std::vector<const GmTouch*>& found);

  std::vector<Group> groups_;
};

}  // namespace cubesim
