#pragma once

// The search space and the output of CATLASS's tuner, so that scripts written for it work.

#include "cubesim/tools/sweep/results.h"

namespace cubesim::sweep::catlass {

struct Candidates {
  std::vector<Point> points;
  Index dropped = 0;  // that fit the buffers, but break a rule of the cube tile
};

/// The tile extents to try, with both ends included. The defaults are the basic space's.
struct Grid {
  struct Range {
    Index first, last;
  };
  Index step = 16;
  Range m{32, 128}, n{128, 256}, l1_k{128, 256}, l0_k{32, 64};
};

/// The basic matmul's candidates whose description contains `filter`. `problem` has the operands.
Candidates basic_space(const Chip& chip, const CubeProblem& problem, const std::string& filter,
                       const Grid& grid = {});

/// A line for each point that has a time, in the order in which they were run.
std::string csv(const Results& results, Index device);
/// Each of those as `name : value` lines, and then the ten fastest.
std::string listing(const Results& results, Index device);

}  // namespace cubesim::sweep::catlass
