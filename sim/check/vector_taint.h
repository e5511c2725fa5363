#pragma once

// How vector instructions carry undefined bytes, lane by lane. Where that depends on the data, as
// in select and gather, a lane counts as defined if it can be: there are no false alarms.

#include "cubesim/sim/check/shadow.h"
#include "cubesim/sim/isa/vector.h"

namespace cubesim {

void carry_undefined(const VectorOp& op, const Chip& chip, Shadow& ub);
void carry_undefined(const Cast& op, const Chip& chip, Shadow& ub);
void carry_undefined(const Compare& op, const Chip& chip, Shadow& ub);
void carry_undefined(const Select& op, const Chip& chip, Shadow& ub);
void carry_undefined(const Reduce& op, const Chip& chip, Shadow& ub);
void carry_undefined(const Gather& op, const Chip& chip, Shadow& ub);

}  // namespace cubesim
