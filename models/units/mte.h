#pragma once

// The memory transfer engines: MTE1 (L1 to the cube), MTE2 (from GM) and MTE3 (to GM).

#include <algorithm>

#include "cubesim/models/units/unit.h"

namespace cubesim::model {

/// A copy along a path, with nothing in its way.
Cost copy_cost(const Footprint& footprint, const Chip& chip, Space from, Space to);

Cost cost(const NdToNz& op, const Footprint& footprint, const Chip& chip, const Modes& modes);
Cost cost(const Fill& op, const Footprint& footprint, const Chip& chip, const Modes& modes);
Cost cost(const LoadTransposed& op, const Footprint& footprint, const Chip& chip,
          const Modes& modes);
Cost cost(const Img2col& op, const Footprint& footprint, const Chip& chip, const Modes& modes);

template <Move T>
Cost cost(const T& op, const Footprint& footprint, const Chip& chip, const Modes& /*modes*/) {
  return copy_cost(footprint, chip, op.src.space, op.dst.space);
}

template <Move T>
void execute(const T& op, const Modes& modes, const Datapath& path, std::byte* dst) {
  if constexpr (requires { op.src; }) {
    constexpr Index kHostCacheBytes = 16 << 20;
    const GmRegion* tensor =
        op.dst.space == GM && modes.atomic == Atomic::none ? &path.tensors[op.dst.region] : nullptr;
    move(op, {path.chip, dst, path.memory(op.src),
              tensor != nullptr && tensor->role == GmRegion::Role::output &&
                  tensor->bytes > kHostCacheBytes});
  } else {
    move(op, {path.chip, dst, nullptr});
  }
}

}  // namespace cubesim::model
