#include "cubesim/sim/check/race_report.h"

#include "cubesim/sim/isa/instruction.h"

namespace cubesim {
namespace {

std::string_view noun(const Access& access) { return access.writes() ? "write" : "read"; }
std::string_view verb(const Access& access) {
  return access.kind == Access::Kind::atomic ? "atomically updates"
         : access.writes()                   ? "writes"
                                             : "reads";
}

// "line 12", with its file if that is not the other's.
std::string line_of(const Actor& actor, const Actor& other) {
  return std::string_view(actor.file) == other.file ? fmt::format("line {}", actor.line)
                                                    : fmt::format("{}:{}", actor.file, actor.line);
}

std::string fix_on_core(CoreKind core, const Touch& earlier, const Actor& second) {
  const Actor& first = earlier.actor;
  if (first.pipe == second.pipe) {
    return fmt::format("put barrier(Pipe::{}) between them", name(first.pipe));
  }
  if (!has_flag(core, {first.pipe, second.pipe})) return "put barrier_all() between them";
  const bool half_flagged = earlier.access.space == L0C && (first.unit_flag == UnitFlag::off) !=
                                                               (second.unit_flag == UnitFlag::off);
  return fmt::format("set a flag {}->{} after {}, and wait for it before {}{}", name(first.pipe),
                     name(second.pipe), line_of(first, second), line_of(second, first),
                     half_flagged ? "; or use the unit flag on both" : "");
}

std::string fix_between_cores(const CheckScope& scope, const GmTouch& first,
                              const GmTouch& second) {
  const std::string_view apart = first.access.writes() && second.access.writes()
                                     ? "give each core its own bytes, or use atomics"
                                     : "give each core its own bytes";
  if (scope.blocks_queue && first.block != second.block) {
    return fmt::format("queued blocks cannot be ordered; {}", apart);
  }
  const bool same_line =
      first.actor.line == second.actor.line && first.actor.file == second.actor.file;
  if (same_line) return std::string(apart);
  return fmt::format(
      "cross_set a flag on {} after {} and cross_wait for it{} before {}; or {}",
      name(first.actor.pipe), line_of(first.actor, second.actor),
      scope.chip.sync.cross_wait_in_pipe ? fmt::format(" on {}", name(second.actor.pipe)) : "",
      line_of(second.actor, first.actor), apart);
}

}  // namespace

Diagnostic describe_race(const CheckScope& scope, GmTouch first, GmTouch second, Cycles cycle) {
  // Tell it in the order that the author meant: program order, or else the writer first.
  const bool same_program = first.core == second.core && first.block == second.block;
  if (same_program ? second.actor.serial < first.actor.serial : !first.access.writes()) {
    std::swap(first, second);
  }
  const Range shared = first_shared(first.access.range, second.access.range).value();
  const auto site_of = [&](const GmTouch& touch) {
    return Site{touch.actor.where(), scope.cores[touch.core].id, touch.actor.pipe, cycle};
  };
  const auto deed_of = [&](const GmTouch& touch) {
    return fmt::format("{} on {}{} {} {}", op_name(touch.actor.op), unit_of(site_of(touch)),
                       scope.blocks_queue ? fmt::format(" (block {})", touch.block) : "",
                       verb(touch.access),
                       scope.describe(touch.core, touch.access.space, touch.access.region, shared));
  };

  Diagnostic race(
      Diagnostic::Kind::race, site_of(second),
      fmt::format("{} after {}: {}", noun(second.access), noun(first.access), deed_of(second)));
  race.notes.emplace_back(
      first.actor.where(),
      fmt::format("{}, and nothing orders the two; they share {} B", deed_of(first),
                  shared_bytes(first.access.range, second.access.range)));
  const bool same_chip = scope.cores[first.core].id.rank == scope.cores[second.core].id.rank;
  race.fix = !same_chip
                 ? "give each rank its own bytes, or order them with signal() and wait_signal()"
             : same_program ? fix_on_core(scope.cores[first.core].id.kind, first, second.actor)
                            : fix_between_cores(scope, first, second);
  return race;
}

}  // namespace cubesim
