#pragma once

// The vector unit. vector.cpp moves lanes in and out of vector_math.cpp, which computes them;
// vector_cost.cpp times them.

#include "cubesim/models/units/unit.h"

namespace cubesim::model {

Cost cost(const VectorOp& op, const Footprint& footprint, const Chip& chip, const Modes& modes);
Cost cost(const Cast& op, const Footprint& footprint, const Chip& chip, const Modes& modes);
Cost cost(const Compare& op, const Footprint& footprint, const Chip& chip, const Modes& modes);
Cost cost(const Select& op, const Footprint& footprint, const Chip& chip, const Modes& modes);
Cost cost(const Reduce& op, const Footprint& footprint, const Chip& chip, const Modes& modes);
Cost cost(const Gather& op, const Footprint& footprint, const Chip& chip, const Modes& modes);
Cost cost(const Broadcast& op, const Footprint& footprint, const Chip& chip, const Modes& modes);
Cost cost(const Transpose& op, const Footprint& footprint, const Chip& chip, const Modes& modes);
Cost cost(const ScatterTranspose& op, const Footprint& footprint, const Chip& chip,
          const Modes& modes);

void execute(const VectorOp& op, const Modes& modes, const Datapath& path, std::byte* ub);
void execute(const Cast& op, const Modes& modes, const Datapath& path, std::byte* ub);
void execute(const Compare& op, const Modes& modes, const Datapath& path, std::byte* ub);
void execute(const Select& op, const Modes& modes, const Datapath& path, std::byte* ub);
void execute(const Reduce& op, const Modes& modes, const Datapath& path, std::byte* ub);
/// Throws IllegalInstruction on an offset that is misaligned or outside the table.
void execute(const Gather& op, const Modes& modes, const Datapath& path, std::byte* ub);

}  // namespace cubesim::model
