#include "cubesim/sim/isa/sync.h"

#include "cubesim/sim/isa/inspector.h"

namespace cubesim {
namespace {

void check_pipe(Pipe pipe, const Inspector& rules) {
  if (!has_pipe(rules.core, pipe))
    illegal("a {} core has no pipe {}", name(rules.core), name(pipe));
}

void check_pair_id(int id, const Inspector& rules) {
  const Index first = rules.core == CoreKind::cube && id >= kCrossFlagIds ? kCrossFlagIds : 0;
  rules.field("id", id, first, first + kPairFlagIds - 1);
}

}  // namespace

std::string to_string(const Flag& flag) {
  return fmt::format("{}->{} id {}", name(flag.from), name(flag.to), flag.id);
}

void inspect(const Flag& op, Inspector& rules) {
  rules.field("id", op.id, kFlagIds - 1);
  if (has_flag(rules.core, op)) return;
  if (op.from == op.to) illegal("a flag joins two pipes; inside {}, use a barrier", name(op.from));
  illegal("a {} core has no flag from {} to {}", name(rules.core), name(op.from), name(op.to));
}

std::string flag_name(const CrossSet& op) {
  return op.mode == CrossMode::rank ? fmt::format("signal {} to rank {}", op.id, op.rank)
                                    : fmt::format("cross-core id {}", op.id);
}

std::string flag_name(const CrossWait& op) {
  return op.rank >= 0 ? fmt::format("signal {} from rank {}", op.id, op.rank)
                      : fmt::format("cross-core id {}", op.id);
}

void inspect(const Barrier& op, Inspector& rules) {
  check_pipe(op.pipe, rules);
  if (op.pipe == Pipe::S) illegal("pipe S takes no barrier; it is always in order");
}

void inspect(const CrossSet& op, Inspector& rules) {
  check_pipe(op.pipe, rules);
  if (op.mode == CrossMode::pair) {
    if (!rules.chip.sync.pair_flags)
      illegal("{} has no mode pair; use cube_vector", rules.chip.name);
    return check_pair_id(op.id, rules);
  }
  rules.field("id", op.id, kCrossFlagIds - 1);
  rules.field("rank", op.rank, rules.ranks - 1);
  if (op.pipe == Pipe::S) illegal("it must name the pipe whose work it follows, and not S");
  if (op.mode == CrossMode::vector_pair && rules.core == CoreKind::cube) {
    illegal("mode vector_pair is for vector cores");
  }
}

void inspect(const CrossWait& op, Inspector& rules) {
  check_pipe(op.pipe, rules);
  rules.field("rank", op.rank, -1, rules.ranks - 1);
  if (op.rank < 0 && rules.chip.sync.pair_flags && op.id >= kCrossFlagIds)
    return check_pair_id(op.id, rules);
  rules.field("id", op.id, kCrossFlagIds - 1);
}

void inspect(const SetModes& /*op*/, Inspector& rules) {
  const DType dtype = rules.modes.atomic_dtype;
  if (rules.modes.atomic != Atomic::none && (dtype == DType::u8 || dtype == DType::u64)) {
    illegal("there are no atomics on {}", name(dtype));
  }
}

}  // namespace cubesim
