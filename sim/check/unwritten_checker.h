#pragma once

#include <unordered_map>

#include "cubesim/sim/check/scope.h"
#include "cubesim/sim/isa/instruction.h"
#include "cubesim/sim/isa/vector_table.h"

namespace cubesim {

/// Follows bytes that nobody wrote through one core, and reports those that reach a result.
class UnwrittenChecker {
 public:
  void begin_block(CheckScope& scope, int core);

  /// `target` checks the core whose buffer the instruction writes: mostly this one.
  template <Work T>
  void check(const T& op, const Instruction& instruction, const Footprint& footprint,
             const Site& site, UnwrittenChecker& target) {
    target_ = &target;
    bool clean = true;
    for (const Access& access : footprint) {
      if (access.kind != Access::Kind::write || reads_its_destination(op))
        clean = clean && defined(access);
    }
    if constexpr (std::is_same_v<T, Mmad>) {
      // Clean operands leave kept sums as they are; new sums are whole only in whole rows.
      if (clean && op.start == Start::keep) return;
      clean = clean && op.m % kFractalRows == 0;
    }
    if (!clean) return follow(instruction, footprint, site);
    for (const Access& access : footprint) {
      if (access.writes()) define(access);
    }
  }

 private:
  // Where the undefined bytes in `bounds` were first read.
  struct Origin {
    Range bounds;
    Diagnostic::Remark remark;
  };

  template <class T>
  static bool reads_its_destination(const T& op) {
    if constexpr (std::is_same_v<T, VectorOp>) return info(op.op).reads(VectorOpInfo::kDst);
    return false;
  }

  bool defined(const Access& access) {
    if (access.space != GM) return shadows_[access.space].defined(access.range);
    GmShadow& tensor = *scope_->shadows[access.region];
    return tensor.all_defined() || tensor.get().defined(access.range);
  }
  void define(const Access& access) {
    if (access.space != GM) return target_->shadows_[access.space].define(access.range);
    scope_->shadows[access.region]->define(access.range);
  }
  Shadow& shadow_of(const Access& access);

  void follow(const Instruction& instruction, const Footprint& footprint, const Site& site);
  std::uint64_t state_of(const Footprint& footprint);
  Diagnostic::Remark origin_of(const Instruction& instruction, const Footprint& footprint,
                               const Site& site);
  void remember(const Footprint& footprint, const Diagnostic::Remark& origin);
  void report_scalar_read(const Instruction& instruction, const Footprint& footprint,
                          const Site& site);
  void store(const Instruction& instruction, const Footprint& footprint, const Site& site);

  CheckScope* scope_ = nullptr;
  UnwrittenChecker* target_ = this;
  int core_ = 0;
  PerSpace<Shadow> shadows_{};
  PerSpace<std::vector<Origin>> origins_{};
  // The state of the shadows after each instruction that was followed. Padding makes loops follow
  // the same instruction again and again, and in the same state it would change nothing.
  std::unordered_map<std::uint64_t, std::uint64_t> settled_;
};

/// The first element of a tensor that was never written, as "[row, column]"; or nothing.
std::optional<std::string> first_unwritten_element(const TensorSpec& spec, const Shadow& shadow,
                                                   const Range& within);

}  // namespace cubesim
