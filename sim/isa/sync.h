#pragma once

// The hardware tracks no dependence between pipes: these instructions are all the order there is.

#include <string>

#include "cubesim/sim/isa/operand.h"

namespace cubesim {

class Inspector;

inline constexpr int kFlagIds = 8;
inline constexpr int kCrossFlagIds = 16;
inline constexpr int kPairFlagIds = 11;
inline constexpr int kCrossFlagMaxCount = 15;

/// One bit, raised by pipe `from` and cleared by pipe `to`.
struct Flag {
  Pipe from = Pipe::S;
  Pipe to = Pipe::S;
  int id = 0;
};

/// "MTE2->MTE1 id 0".
std::string to_string(const Flag& flag);

/// Raises the flag once the earlier instructions of its `from` pipe have finished.
struct SetFlag : Flag {
  static constexpr std::string_view kName = "set_flag";
};

/// Holds the flag's `to` pipe until the flag is up, and clears it.
struct WaitFlag : Flag {
  static constexpr std::string_view kName = "wait_flag";
};

/// Holds a pipe until its earlier instructions have finished.
struct Barrier {
  static constexpr std::string_view kName = "barrier";
  Pipe pipe = Pipe::M;
};

/// Holds the scalar unit until every pipe of the core has finished.
struct BarrierAll {
  static constexpr std::string_view kName = "barrier_all";
};

/// Who must set a cross-core flag, and whose counters then gain 1.
enum class CrossMode : std::uint8_t {
  all_cores = 0,    // every core of this kind in the launch; the same cores
  vector_pair = 1,  // both vector cores of a block; both
  cube_vector = 2,  // the cube core: both of its vector cores; or both of those: the cube core
  pair = 4,         // 950: one core; one peer. The cube core adds 16 to the id for vector core 1.
  rank = 8,  // one core; the same core of the chip `rank`, which has counters for each sender
};

/// Signals other cores once the earlier instructions of `pipe` have finished.
struct CrossSet {
  static constexpr std::string_view kName = "cross_set";
  CrossMode mode = CrossMode::all_cores;
  Pipe pipe = Pipe::FIX;
  int id = 0;
  int rank = 0;
};

/// Waits until this core's counter `id` is above 0, and takes 1 from it. It holds `pipe` on a chip
/// with `cross_wait_in_pipe`, and otherwise the scalar unit.
struct CrossWait {
  static constexpr std::string_view kName = "cross_wait";
  Pipe pipe = Pipe::S;
  int id = 0;
  int rank = -1;  // the sender, for a counter of mode `rank`
};

/// "cross-core id 2", or "signal 2 from rank 1".
std::string flag_name(const CrossSet& op);
std::string flag_name(const CrossWait& op);

/// A write to the mode registers; the instruction's own modes are the new ones.
struct SetModes {
  static constexpr std::string_view kName = "set_modes";
};

/// Whether a core of this kind has the flag.
constexpr bool has_flag(CoreKind core, const Flag& flag) {
  const auto joins = [&](Pipe a, Pipe b) { return flag.from == a && flag.to == b; };
  return has_pipe(core, flag.from) && has_pipe(core, flag.to) && flag.from != flag.to &&
         !joins(Pipe::M, Pipe::MTE3) && !joins(Pipe::MTE3, Pipe::M);
}

void inspect(const Flag& op, Inspector& rules);
void inspect(const Barrier& op, Inspector& rules);
void inspect(const CrossSet& op, Inspector& rules);
void inspect(const CrossWait& op, Inspector& rules);
void inspect(const SetModes& op, Inspector& rules);
inline void inspect(const BarrierAll& /*op*/, Inspector& /*rules*/) {}

}  // namespace cubesim
