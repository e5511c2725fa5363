#include "cubesim/models/flag_exchange.h"

namespace cubesim::model {
namespace {

// A core's counters for each rank follow its own, which the 950's cube core has two sets of.
constexpr int kOwnCounters = 2 * kCrossFlagIds;

int counter_for(int sender, int id, Index ranks) {
  return kOwnCounters + id * static_cast<int>(ranks) + sender;
}

std::string describe_counter(int counter, std::string_view own, Index ranks) {
  if (counter < kOwnCounters) return fmt::format("{} {}", own, counter);
  const auto [id, sender] = std::div(counter - kOwnCounters, static_cast<int>(ranks));
  return flag_name(CrossWait{.id = id, .rank = sender});
}

}  // namespace

FlagExchange::FlagExchange(const sc_core::sc_module_name& name, const Timebase& time,
                           std::function<void(int)> wake)
    : sc_module(name),
      wake_(std::move(wake)),
      agenda_("agenda", time, [this](Arrival& arrival, Cycles now) { gather(arrival, now); }) {}

void FlagExchange::begin_launch(Launch& launch) {
  launch_ = &launch;
  gatherings_.clear();
  counters_.assign(launch.scope.cores.size(), {});
}

// A launch numbers its cores rank by rank: the cube cores first, and then the vector cores.
FlagExchange::Group FlagExchange::group_of(int core, const CrossSet& op) const {
  const Index cores = std::ssize(launch_->scope.cores) / launch_->grid.ranks;
  const int rank = launch_->scope.cores[core].id.rank;
  const Index first = rank * cores;
  const CoreMix mix = launch_->grid.mix;
  const Index cubes = mix == CoreMix::cube   ? cores
                      : mix == CoreMix::both ? cores / kCoresPerCluster
                                             : 0;
  const bool is_cube = core - first < cubes;
  const Index cluster = is_cube ? core - first : (core - first - cubes) / kVectorCoresPerCube;
  const Span cube{first + cluster, 1};
  const Span vectors{first + cubes + cluster * kVectorCoresPerCube, kVectorCoresPerCube};
  const Span all = is_cube ? Span{first, cubes} : Span{first + cubes, cores - cubes};
  switch (op.mode) {
    case CrossMode::all_cores: return {all, all, op.id};
    case CrossMode::rank:
      return {{core, 1},
              {op.rank * cores + core - first, 1},
              counter_for(rank, op.id, launch_->grid.ranks)};
    case CrossMode::vector_pair: return {vectors, vectors, op.id};
    case CrossMode::cube_vector:
      return is_cube ? Group{cube, vectors, op.id} : Group{vectors, cube, op.id};
    default:
      if (is_cube) return {cube, {vectors.begin + op.id / kCrossFlagIds, 1}, op.id % kCrossFlagIds};
      return {{core, 1}, cube, op.id + kCrossFlagIds * static_cast<int>(core - vectors.begin)};
  }
}

void FlagExchange::send(int core, const CrossSet& op, Signal signal) {
  const bool is_pair = op.mode == CrossMode::pair;
  if ((is_pair || op.mode == CrossMode::cube_vector) && launch_->grid.mix != CoreMix::both) {
    illegal("mode {} needs a launch on both kinds of core", is_pair ? "pair" : "cube_vector");
  }
  if (op.mode == CrossMode::all_cores && launch_->scope.blocks_queue) {
    illegal("mode all_cores would hang: {} blocks do not all run at once", launch_->grid.blocks);
  }
  if (op.mode == CrossMode::rank && launch_->scope.blocks_queue)
    illegal("a signal could reach the wrong block: {} blocks do not all run at once",
            launch_->grid.blocks);
  const Cycles arrival = signal.site.cycle;
  agenda_.post(arrival, core, {core, op, std::move(signal)});
}

void FlagExchange::gather(Arrival& arrival, Cycles now) {
  const Group group = group_of(arrival.core, arrival.op);
  if (arrival.op.mode == CrossMode::rank)
    return deliver(static_cast<int>(group.receivers.begin), group.id, arrival.signal);
  Gathering& gathering = gatherings_[{arrival.op.id, arrival.op.mode, group.setters.begin}];
  gathering.group = group;
  gathering.sets[arrival.core].push_back(arrival.signal);
  if (std::ssize(gathering.sets) < group.setters.size) return;

  Signal joint = arrival.signal;
  joint.site.cycle = now;
  for (auto& [core, sets] : gathering.sets) {
    joint.history = join(joint.history, sets.front().history);
    sets.pop_front();
  }
  std::erase_if(gathering.sets, [](const auto& entry) { return entry.second.empty(); });
  for (auto core = static_cast<int>(group.receivers.begin); core < group.receivers.end(); ++core) {
    deliver(core, group.id, joint);
  }
}

FlagExchange::Counter& FlagExchange::counter_of(int core, int id) {
  std::vector<Counter>& own = counters_[core];
  if (id >= std::ssize(own)) own.resize(id + 1);
  return own[id];
}

void FlagExchange::deliver(int core, int id, const Signal& signal) {
  Counter& counter = counter_of(core, id);
  std::erase_if(counter.taken_at, [&](Cycles time) { return time <= signal.site.cycle; });
  counter.signals.push() = signal;
  if (counter.signals.size() + counter.taken_at.size() > kCrossFlagMaxCount) {
    Diagnostic overflow(
        Diagnostic::Kind::flag_overflow, signal.site,
        fmt::format("cross_set on {} raises {} of {} to {}, and it holds 0 to {}",
                    unit_of(signal.site), describe_counter(id, "counter", launch_->grid.ranks),
                    to_string(launch_->scope.cores[core].id), kCrossFlagMaxCount + 1,
                    kCrossFlagMaxCount));
    overflow.fix = "make the producer wait for a flag that the consumer sends back";
    launch_->stop(std::move(overflow));
  }
  if (std::exchange(counter.is_awaited, false)) wake_(core);
}

std::optional<FlagExchange::Signal> FlagExchange::take(int core, const CrossWait& op,
                                                       Cycles ready) {
  Counter& counter =
      counter_of(core, op.rank < 0 ? op.id : counter_for(op.rank, op.id, launch_->grid.ranks));
  if (counter.signals.empty()) {
    counter.is_awaited = true;
    return std::nullopt;
  }
  Signal signal = std::move(counter.signals.front());
  counter.signals.pop();
  counter.taken_at.push_back(std::max(ready, signal.site.cycle));
  return signal;
}

std::string FlagExchange::explain_wait(int core, int id) const {
  for (const auto& [key, gathering] : gatherings_) {
    const Group& group = gathering.group;
    if (std::get<0>(key) != id || gathering.sets.empty() || core < group.receivers.begin ||
        core >= group.receivers.end())
      continue;
    Index absent = group.setters.begin;
    while (gathering.sets.contains(absent)) ++absent;
    const bool launched =
        absent < std::ssize(launch_->scope.cores) &&
        launch_->scope.cores[absent].id.rank == launch_->scope.cores[core].id.rank;
    return fmt::format(
        "{} of the {} cores that must set it have, and {} has not", gathering.sets.size(),
        group.setters.size,
        launched ? to_string(launch_->scope.cores[absent].id) : "one that was not launched");
  }
  return "no core has set it for this wait";
}

void FlagExchange::report_leftovers() {
  const auto report = [&](const Site& site, int id, const std::string& state) {
    launch_->findings.add(
        Diagnostic::Kind::flag_left_set, site.where, site.where,
        [&] {
          Diagnostic left(Diagnostic::Kind::flag_left_set, site,
                          fmt::format("{}, set by {}, {} when the kernel ends",
                                      describe_counter(id, "cross-core flag", launch_->grid.ranks),
                                      unit_of(site), state));
          left.fix =
              "give each cross_set its cross_wait, or the next launch will find the flag set";
          return left;
        },
        id);
  };
  for (int core = 0; core < std::ssize(counters_); ++core) {
    for (int id = 0; id < std::ssize(counters_[core]); ++id) {
      Fifo<Signal>& signals = counters_[core][id].signals;
      if (signals.empty()) continue;
      report(signals.front().site, id,
             fmt::format("still counts {} on {}", signals.size(),
                         to_string(launch_->scope.cores[core].id)));
    }
  }
  for (const auto& [key, gathering] : gatherings_) {
    if (!gathering.sets.empty())
      report(gathering.sets.begin()->second.front().site, std::get<0>(key),
             "still lacks the other cores' sets");
  }
}

}  // namespace cubesim::model
