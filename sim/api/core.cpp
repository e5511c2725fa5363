#include "cubesim/sim/api/core.h"

namespace cubesim {

void Core::sync(const Flag& flag, Where where) {
  set_flag(flag, where);
  wait_flag(flag, where);
}

void Core::cross_wait(const CrossWait& op, Where where) {
  issue(chip_.sync.cross_wait_in_pipe ? op.pipe : Pipe::S, op, where);
}

void Core::signal(Index rank, Pipe pipe, int id, Where where) {
  cross_set({CrossMode::rank, pipe, id, checked_rank(rank, where)}, where);
}

void Core::wait_signal(Index rank, int id, Where where) {
  cross_wait({Pipe::S, id, checked_rank(rank, where)}, where);
}

int Core::checked_rank(Index rank, Where where) {
  if (rank < 0 || rank >= ranks())
    fail(fmt::format("rank is {}, but must be from 0 to {}", rank, ranks() - 1), where);
  return static_cast<int>(rank);
}

void Core::sync_all_cores(Where where) {
  constexpr int kAllCubes = 11, kVectorsDone = 12, kVectorsGo = 13, kAllVectors = 14;
  barrier_all(where);
  const bool mixed = place_.mix == CoreMix::both;
  if (kind() == CoreKind::vector) {
    cross_set({mixed ? CrossMode::cube_vector : CrossMode::all_cores, Pipe::MTE3,
               mixed ? kVectorsDone : kAllVectors},
              where);
    cross_wait({.id = mixed ? kVectorsGo : kAllVectors}, where);
    return;
  }
  if (mixed) cross_wait({.id = kVectorsDone}, where);
  cross_set({CrossMode::all_cores, Pipe::FIX, kAllCubes}, where);
  cross_wait({.id = kAllCubes}, where);
  if (mixed) cross_set({CrossMode::cube_vector, Pipe::FIX, kVectorsGo}, where);
}

void Core::set_mask(const Mask& mask, Where where) {
  mask_ = mask;
  issue(Pipe::V, SetMask{mask}, where);
}

double Core::read(const Address& src, DType dtype, Where where) {
  std::uint64_t bits = 0;
  issue(Pipe::S, ScalarRead{src, dtype, &bits}, where);
  return value_of(dtype, &bits);
}

void Core::write(const Address& dst, DType dtype, double value, Where where) {
  issue(Pipe::S, ScalarWrite{dst, dtype, bits_of(dtype, value)}, where);
}

void Core::set_atomic(Atomic atomic, DType dtype, Where where) {
  modes_.atomic = atomic;
  modes_.atomic_dtype = dtype;
  issue(Pipe::S, SetModes{}, where);
}

void Core::set_hf32(Hf32 mode, Where where) {
  modes_.hf32 = mode;
  issue(Pipe::S, SetModes{}, where);
}

void Core::set_overflow(Overflow overflow, Where where) {
  modes_.overflow = overflow;
  issue(Pipe::S, SetModes{}, where);
}

void Core::fail(const std::string& reason, Where where) {
  machine_.report({Diagnostic::Kind::illegal_instruction, {where}, reason});
  throw Stopped{};
}

}  // namespace cubesim
