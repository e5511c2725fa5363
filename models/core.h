#pragma once

#include <memory>

#include "cubesim/models/control_data.h"
#include "cubesim/models/flag_board.h"
#include "cubesim/models/flag_exchange.h"
#include "cubesim/models/memory/buffer.h"
#include "cubesim/models/memory/l2.h"
#include "cubesim/models/scalar_unit.h"
#include "cubesim/models/unit_flags.h"
#include "cubesim/sim/check/race_checker.h"
#include "cubesim/sim/check/unwritten_checker.h"

namespace cubesim::model {

/// A cube core or a vector core: a scalar unit, pipes and buffers.
///
/// It does not tick. An instruction is resolved (timed, checked and queued for its data effect) as
/// soon as all that it waits for is resolved, so the core runs ahead of SystemC's time and meets it
/// only at GM transfers and cross-core flags.
///
/// core.cpp runs the kernel, core_resolve.cpp resolves its instructions, and core_faults.cpp
/// explains what went wrong.
class CoreModule final : public sc_core::sc_module, Machine {
 public:
  CoreModule(const sc_core::sc_module_name& name, CoreId id, const Chip& chip, const Timebase& time,
             L2& l2, FlagExchange& exchange);

  /// `position` is this core's number among those of the launch.
  void begin_launch(Launch& launch, int position);
  /// In a launch on both kinds of core: a cube core's vector cores, or a vector core's cube core.
  void add_peer(CoreModule& peer);
  void start_block(const Core::Place& place, Cycles start, std::function<void(Cycles end)> on_end);
  /// Lets the core go on, after something that it may wait for has happened.
  void wake();
  bool in_block() const { return scalar_.running(); }
  /// Adds a note for each pipe that is stuck.
  void explain_deadlock(std::vector<Diagnostic>& stuck);

  Datapath datapath();
  CheckScope::Core check_identity() const { return {id, &tiles_.names()}; }
  /// Null where this kind of core has no such pipe.
  const PipeQueue* queue(Pipe pipe) const { return pipes_[pipe]; }
  Cycles active() const { return active_; }
  Index used(Space buffer) const { return buffers_[buffer] ? buffers_[buffer]->used() : 0; }

  const CoreId id;

 private:
  using Entry = PipeQueue::Entry;
  struct Times {
    Cycles start, free, end;
  };

  Instruction* enqueue(Pipe pipe) override;
  bool settle() override;
  void spend(Cycles cycles) override;
  void report(Diagnostic diagnostic) override;
  void observe(Pipe pipe, Space buffer, std::function<void(const std::byte*)> look) override;

  Instruction* enqueue_after_waiting(Pipe pipe);
  Instruction* issue_to(PipeQueue& queue);
  void run_block(const Core::Place& place);
  void fetch_code();
  void checkpoint();
  bool idle() const;
  template <class Condition>
  bool run_until(Condition condition);

  void advance();
  bool resolve_queue(PipeQueue& queue);
  FlagBoard::State& state_of(const Flag& flag);
  bool resolve(PipeQueue& queue, const SetFlag& op);
  bool resolve(PipeQueue& queue, const WaitFlag& op);
  bool resolve(PipeQueue& queue, const Barrier& op);
  bool resolve(PipeQueue& queue, const BarrierAll& op);
  bool resolve(PipeQueue& queue, const CrossSet& op);
  bool resolve(PipeQueue& queue, const CrossWait& op);
  bool resolve(PipeQueue& queue, const SetModes& op);
  bool resolve(PipeQueue& queue, const SetMask& op);
  template <Work T>
  bool resolve(PipeQueue& queue, const T& op);
  template <Work T>
  void complete(PipeQueue& queue, const T& op, const Footprint& footprint, const Times& times,
                const UnitFlags::Window& window, const Losses& losses);
  template <Work T>
  void take_effect(PipeQueue& queue, const Instruction& instruction, const T& op,
                   const Footprint& footprint, Cycles start);
  void apply_to_control_data(const Instruction& instruction, const Footprint& footprint,
                             bool only_moves, CoreModule& target);
  void retire_control(PipeQueue& queue, Cycles start, Cycles free, const Cause& after = {});
  void tell_observer(PipeQueue& queue, const Footprint& footprint, const Times& times,
                     const Cause& after, const Losses& losses);
  void share_scalar_clock();
  int rank_holding(const Footprint& footprint, Pipe pipe) const;
  void queue_effect(const Instruction& instruction, Index weight, bool in_global_order);
  Site site_of(Where where, Pipe pipe, Cycles cycle) const { return {where, id, pipe, cycle}; }

  void report_double_set(const FlagBoard::State& state, const FlagBoard::Mark& first,
                         const FlagBoard::Mark& second);
  void report_death(Diagnostic::Kind kind, const std::string& how);
  void report_state_left_behind();
  std::string explain_wait(PipeQueue& queue);

  const Chip& chip_;
  const Timebase& time_;
  FlagExchange& exchange_;
  ScalarUnit scalar_{"scalar"};
  std::vector<std::unique_ptr<PipeQueue>> units_;
  PerPipe<PipeQueue*> pipes_{};  // null where this kind of core has none
  PerSpace<std::unique_ptr<Buffer>> buffers_{};
  BufferMap tiles_;
  FlagBoard flags_;
  UnitFlags unit_flags_;
  RaceChecker races_;
  UnwrittenChecker unwritten_;
  ControlData control_;

  Launch* launch_ = nullptr;
  std::optional<Inspector> rules_;
  std::vector<CoreModule*> peers_;
  int position_ = 0;
  Serial issued_ = 0;
  Serial held_by_ = 0;  // the last instruction of this block that the scalar unit waited for
  Cycles issuing_ = 0;  // in this block
  Cycles block_start_ = 0;
  Cycles active_ = 0;
  bool checks_ = true;
  bool kernel_returned_ = false;
  Modes modes_;
  Where atomic_set_at_{"", 0};
  Where hf32_set_at_{"", 0};
  Where overflow_set_at_{"", 0};
  std::optional<Where> mask_set_at_;  // while the mask is not the default
  const Entry* last_issued_ = nullptr;
};

}  // namespace cubesim::model
