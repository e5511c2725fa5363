#include "cubesim/sim/trace/accounting.h"

#include <tuple>

namespace cubesim::trace {
namespace {

using Kind = Operation::Kind;

// What one kind of pipe is charged with. There are too many slices to look up their texts.
struct Ledger {
  struct Tally {
    Cycles cycles = 0;
    Index count = 0;
  };
  PipeAccount account;
  std::vector<PerState<Tally>> by_operation;
  std::vector<Tally> unit_flag;  // by operation
  Tally launch;
  Tally blocked;
};

// Walks one lane from the start of the trace to its end, and charges each stretch once.
class LaneWalk {
 public:
  LaneWalk(const Trace& trace, const Core& core, Ledger& ledger, PerState<Cycles>& totals)
      : trace_(trace),
        core_(core),
        ledger_(ledger),
        totals_(totals),
        now_(trace.span().begin),
        end_(trace.span().end()) {}

  void walk(Pipe pipe) {
    is_scalar_ = pipe == Pipe::S;
    for (const Slice& slice : core_.lanes[pipe]) {
      finish_work(slice.start);
      wait_for(slice);
      if (trace_.operation_of(slice).kind != Kind::work) {
        finish_work(slice.free);
        charge(State::flag, slice.free, slice);
        continue;
      }
      charge(State::busy, slice.free - slice.stalled, slice);
      charge(State::memory, slice.free, slice);
      if (last_to_end_ == nullptr || slice.end > last_to_end_->end) last_to_end_ = &slice;
    }
    finish_work(end_);
    if (is_scalar_) return finish_issuing();
    charge(State::done, end_, nullptr);
  }

 private:
  void charge(State state, Cycles until, Ledger::Tally* tally) {
    const Cycles cycles = std::min(until, end_) - now_;
    if (cycles <= 0) return;
    now_ += cycles;
    totals_[state] += cycles;
    if (tally != nullptr) *tally = {tally->cycles + cycles, tally->count + 1};
  }
  void charge(State state, Cycles until, const Slice& slice) {
    charge(state, until, &ledger_.by_operation[slice.operation][state]);
  }

  // An instruction that has left the pipe is still at work until its results are in place.
  void finish_work(Cycles limit) {
    if (last_to_end_ == nullptr || last_to_end_->end <= now_) return;
    charge(trace_.operation_of(*last_to_end_).uses_gm() ? State::memory : State::busy,
           std::min(limit, last_to_end_->end), *last_to_end_);
  }

  // Calls within(until) for the parts of the time up to `limit` in which a block runs.
  template <class Within>
  void pass_blocks(Cycles limit, Within within) {
    for (; block_ < core_.blocks.size() && now_ < std::min(limit, end_); ++block_) {
      const BlockRun& block = core_.blocks[block_];
      charge(State::starved, std::min(limit, block.start), &ledger_.launch);
      within(std::min(limit, block.end));
      if (block.end > limit) return;
    }
  }

  void wait_for(const Slice& next) {
    if (now_ >= next.start) return;
    const auto idle = [&](Cycles until) {
      if (is_scalar_) return charge(State::blocked, until, &ledger_.blocked);
      if (next.issued_after < 0 && next.after != 0 && trace_.operation_of(next).kind == Kind::work)
        return charge(State::flag, until, &ledger_.unit_flag[next.operation]);
      charge(State::starved, until, next);
    };
    pass_blocks(next.start, idle);
    idle(next.start);
  }

  // Between its own instructions, the scalar unit either issues the others' or waits for room.
  void finish_issuing() {
    Cycles last_issue = 0;
    for (const std::vector<Slice>& lane : core_.lanes) {
      if (!lane.empty()) last_issue = std::max(last_issue, issue_time(lane));
    }
    pass_blocks(last_issue, [&](Cycles until) { charge(State::blocked, until, &ledger_.blocked); });
    charge(State::done, end_, nullptr);

    double issuing = 0;
    const Span span = trace_.span();
    for (const BlockRun& block : core_.blocks) {
      const Cycles kept = std::min(block.end, span.end()) - std::max(block.start, span.begin);
      if (kept <= 0) continue;
      issuing += static_cast<double>(block.issuing) *
                 (static_cast<double>(kept) / static_cast<double>(block.end - block.start));
    }
    // What is not spent before the last issue that is known of is spent after it.
    auto rest = static_cast<Cycles>(issuing);
    for (const State state : {State::blocked, State::done}) {
      const Cycles moved = std::min(rest, totals_[state]);
      totals_[state] -= moved;
      totals_[State::busy] += moved;
      if (state == State::blocked) ledger_.blocked.cycles -= moved;
      rest -= moved;
    }
  }

  // A lane's last instruction is issued no sooner than the one a whole queue ahead of it leaves.
  Cycles issue_time(const std::vector<Slice>& lane) const {
    const Index ahead = std::ssize(lane) - 1 - trace_.chip.queue_depth;
    if (lane.back().issued_after >= 0) return lane.back().start;
    return ahead < 0 ? 0 : lane[ahead].free;
  }

  const Trace& trace_;
  const Core& core_;
  Ledger& ledger_;
  PerState<Cycles>& totals_;
  Cycles now_;
  Cycles end_;
  bool is_scalar_ = false;
  std::size_t block_ = 0;
  const Slice* last_to_end_ = nullptr;
};

// Operations that differ only in their tiles are one charge.
void add_charges(const Trace& trace, const Ledger& ledger, std::vector<Charge>& charges) {
  std::map<std::tuple<State, std::string_view, std::string_view>, Ledger::Tally> merged;
  const auto add = [&](State state, std::string_view cause, std::string_view code,
                       const Ledger::Tally& tally) {
    if (tally.cycles <= 0) return;
    Ledger::Tally& sum = merged[{state, cause, code}];
    sum = {sum.cycles + tally.cycles, sum.count + tally.count};
  };
  for (std::size_t i = 0; i < trace.operations.size(); ++i) {
    const Operation& operation = trace.operations[i];
    for (const State state : {State::busy, State::memory, State::flag, State::starved}) {
      const bool names_flag = state == State::flag && !operation.flag.empty();
      add(state, names_flag ? operation.flag : operation.name, operation.code,
          ledger.by_operation[i][state]);
    }
    add(State::flag, "unit flag", operation.code, ledger.unit_flag[i]);
  }
  add(State::starved, "launch", "", ledger.launch);
  add(State::blocked, "a full queue", "", ledger.blocked);
  for (const auto& [key, tally] : merged) {
    const auto& [state, cause, code] = key;
    charges.push_back({ledger.account.name, state, std::string(cause), std::string(code),
                       tally.cycles, tally.count});
  }
}

CoreAccount open_account(const Trace& trace, const Core& core) {
  CoreAccount account;
  const Span span = trace.span();
  for (const BlockRun& block : core.blocks) {
    account.active +=
        std::max<Cycles>(std::min(block.end, span.end()) - std::max(block.start, span.begin), 0);
  }
  const auto is_work = [&](const Slice& slice) {
    return trace.operation_of(slice).kind == Kind::work;
  };
  account.has_work = std::ranges::any_of(
      core.lanes, [&](const auto& lane) { return std::ranges::any_of(lane, is_work); });
  return account;
}

}  // namespace

Accounting account(const Trace& trace) {
  Accounting accounting;
  std::map<std::string, Ledger> ledgers;
  for (const Core& core : trace.cores) {
    CoreAccount& totals = accounting.cores.emplace_back(open_account(trace, core));
    for (const Pipe pipe : kAllPipes) {
      if (!has_pipe(core.id.kind, pipe)) continue;
      Ledger& ledger = ledgers[trace.pipe_name(core, pipe)];
      ledger.by_operation.resize(trace.operations.size());
      ledger.unit_flag.resize(trace.operations.size());
      LaneWalk(trace, core, ledger, totals.pipes[pipe]).walk(pipe);
      ++ledger.account.cores;
      for (int state = 0; state < kStates; ++state)
        ledger.account.cycles.at(state) += totals.pipes[pipe].at(state);
    }
  }
  for (const Report::PipeUse& pipe : trace.report.pipes) {
    const auto ledger = ledgers.find(pipe.name);
    if (ledger == ledgers.end()) continue;
    ledger->second.account.name = pipe.name;
    accounting.pipes.push_back(ledger->second.account);
    add_charges(trace, ledger->second, accounting.charges);
  }
  std::ranges::stable_sort(accounting.charges, std::greater{}, &Charge::cycles);
  return accounting;
}

}  // namespace cubesim::trace
