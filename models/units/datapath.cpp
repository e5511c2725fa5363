#include "cubesim/models/units/datapath.h"

#include <cmath>
#include <cstring>

#include "cubesim/models/units/cube.h"
#include "cubesim/models/units/fixpipe.h"
#include "cubesim/models/units/mte.h"
#include "cubesim/models/units/vector.h"

namespace cubesim::model {
namespace {

template <class T, class Add>
void combine(T* held, const T* incoming, Index count, Atomic atomic, Add add) {
  for (Index i = 0; i < count && atomic == Atomic::add; ++i) held[i] = add(held[i], incoming[i]);
  for (Index i = 0; i < count && atomic == Atomic::max; ++i)
    held[i] = std::max(held[i], incoming[i]);
  for (Index i = 0; i < count && atomic == Atomic::min; ++i)
    held[i] = std::min(held[i], incoming[i]);
}

void update(std::byte* held, const std::byte* incoming, Index bytes, const Modes& modes) {
  const DType dtype = modes.atomic_dtype;
  const Index size = size_of(dtype);
  if (dtype == DType::int32) {
    return combine(
        reinterpret_cast<std::int32_t*>(held), reinterpret_cast<const std::int32_t*>(incoming),
        bytes / size, modes.atomic, [](Index a, Index b) {
          return static_cast<std::int32_t>(std::clamp<Index>(a + b, INT32_MIN, INT32_MAX));
        });
  }
  constexpr Index kChunk = 1024;
  std::array<float, kChunk> a;
  std::array<float, kChunk> b;
  for (const Span part : Cuts(bytes / size, kChunk)) {
    widen(a.data(), held + part.begin * size, dtype, part.size);
    widen(b.data(), incoming + part.begin * size, dtype, part.size);
    combine(a.data(), b.data(), part.size, modes.atomic, std::plus{});
    narrow(held + part.begin * size, dtype, a.data(), part.size, modes.overflow);
  }
}

// The instruction writes to a stand-in for GM, from which the updates are made.
template <class T>
void execute_atomically(T op, const Modes& modes, const Datapath& path) {
  Inspector rules(path.chip, path.core, path.tensors);
  inspect(op, rules);
  const Range bounds = bounds_of(rules.footprint, GM, true);
  thread_local Scratch scratch;
  std::byte* stand_in = scratch.get(bounds.run);
  op.dst.offset -= bounds.begin;
  execute(op, modes, path, stand_in);
  for (const Access& access : rules.footprint) {
    if (access.space != GM) continue;
    access.range.for_each_run([&](Index begin, Index end) {
      update(path.memory(op.dst) + begin, stand_in + (begin - bounds.begin), end - begin, modes);
    });
  }
}

}  // namespace

void apply(const Op& op, const Modes& modes, const Datapath& path) {
  std::visit(
      [&]<class T>(const T& held) {
        if constexpr (std::is_same_v<T, Mmad>) {
          execute(held, modes, path, path.buffers[L0C]);
        } else if constexpr (Masked<T>) {
          execute(held, modes, path, path.buffers[UB]);
        } else if constexpr (std::is_same_v<T, ScalarRead>) {
          std::memcpy(held.bits, path.at(held.src), size_of(held.dtype));
        } else if constexpr (std::is_same_v<T, ScalarWrite>) {
          execute(held, modes, path, path.memory(held.dst));
        } else if constexpr (Work<T>) {
          if constexpr (std::is_same_v<T, Fixpipe>) {
            if (held.dst.space == UB)
              return execute(held, modes, path, path.vector_ubs[held.sub_block]);
          }
          if (held.dst.space == GM && modes.atomic != Atomic::none)
            return execute_atomically(held, modes, path);
          execute(held, modes, path, path.memory(held.dst));
        }
      },
      op);
}

}  // namespace cubesim::model
