#include "cubesim/models/effect_queue.h"

#include "cubesim/models/units/datapath.h"
#include "cubesim/sim/support/parallel.h"

namespace cubesim::model {

EffectQueue::EffectQueue(int cores, int threads, std::function<Datapath(int)> datapath_of)
    : lanes_(cores), threads_(threads), datapath_of_(std::move(datapath_of)) {}

void EffectQueue::push(int core, const Instruction& instruction, Index weight,
                       bool in_global_order) {
  lanes_[core].effects.push_back({instruction, in_global_order, weight});
  if (in_global_order) global_order_.push_back(core);
  ++pending_;
}

void EffectQueue::run_next(int core, const Datapath& path) {
  Lane& lane = lanes_[core];
  const Instruction& instruction = lane.effects[lane.done++].instruction;
  try {
    apply(instruction.op, instruction.modes, path);
  } catch (const IllegalInstruction& error) {
    if (!lane.fault)
      lane.fault = {core, instruction.where,
                    fmt::format("{}: {}", instruction.name(), error.what())};
  }
}

std::optional<EffectQueue::Fault> EffectQueue::drain() {
  std::vector<Datapath> paths;
  paths.reserve(lanes_.size());
  for (int core = 0; core < std::ssize(lanes_); ++core) paths.push_back(datapath_of_(core));
  do {
    run_until_ordered(paths);
    for (; !global_order_.empty(); global_order_.pop_front()) {
      Lane& lane = lanes_[global_order_.front()];
      if (!lane.effects[lane.done].in_global_order) break;
      run_next(global_order_.front(), paths[global_order_.front()]);
      lane.scanned = lane.done;
    }
  } while (!global_order_.empty());
  run_until_ordered(paths);
  std::optional<Fault> fault;
  for (Lane& lane : lanes_) {
    if (!fault) fault = lane.fault;
    lane.effects.clear();
    lane.done = lane.scanned = 0;
  }
  pending_ = 0;
  return fault;
}

void EffectQueue::run_until_ordered(const std::vector<Datapath>& paths) {
  std::vector<std::pair<Index, int>> ready;  // weight and core
  Index total = 0;
  for (int core = 0; core < std::ssize(lanes_); ++core) {
    Lane& lane = lanes_[core];
    Index weight = 0;
    for (; lane.scanned < lane.effects.size() && !lane.effects[lane.scanned].in_global_order;
         ++lane.scanned) {
      weight += lane.effects[lane.scanned].weight;
    }
    if (lane.scanned > lane.done) ready.emplace_back(weight, core);
    total += weight;
  }
  std::ranges::sort(ready, std::greater{});
  constexpr Index kWorthAThread = 200'000;
  parallel_for(std::ssize(ready),
               static_cast<int>(std::min<Index>(threads_, total / kWorthAThread)), [&](Index i) {
                 const int core = ready[i].second;
                 while (lanes_[core].done < lanes_[core].scanned) run_next(core, paths[core]);
               });
}

}  // namespace cubesim::model
