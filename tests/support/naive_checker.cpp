#include "support/naive_checker.h"

#include <boost/dynamic_bitset.hpp>
#include <map>

namespace cubesim::testing {
namespace {

// The moments of an instruction. It is drained once it and all before it in its pipe have ended.
enum Moment { kIssued, kStarted, kEnded, kDrained, kMoments };

struct Item {
  template <class T>
  const T* as() const {
    return std::get_if<T>(&step->instruction.op);
  }
  UnitFlag unit_flag() const {
    if (const auto* mmad = as<Mmad>()) return mmad->unit_flag;
    return as<Fixpipe>() != nullptr ? as<Fixpipe>()->unit_flag : UnitFlag::off;
  }
  bool holds_its_pipe() const {
    return step->pipe == Pipe::S || as<WaitFlag>() != nullptr || as<CrossWait>() != nullptr ||
           as<Barrier>() != nullptr;
  }

  int core;
  const Step* step;
  Footprint footprint{};
  std::vector<int> owners{};  // for each access, the core whose buffer it is in
  // For each fractal of L0C that it touches: how often its full bit has turned before its turn.
  std::map<Index, int> turns{};
};

std::string place(std::string_view file, int line) { return fmt::format("{}:{}", file, line); }

// Whether `holds` is true of any byte that lies in both.
template <class Predicate>
bool any_shared_byte(const Range& a, const Range& b, Predicate holds) {
  for (Index run = 0; a.begin < b.end() && b.begin < a.end() && run < a.count; ++run) {
    for (Index i = 0; i < a.run; ++i) {
      const Index byte = a.begin + run * a.stride + i;
      const Index into_b = byte - b.begin;
      if (into_b >= 0 && into_b / b.stride < b.count && into_b % b.stride < b.run && holds(byte))
        return true;
    }
  }
  return false;
}

class Graph {
 public:
  Graph(const Program& program, const Chip& chip, const std::vector<GmRegion>& tensors)
      : program_(program), chip_(chip) {
    for (int core = 0; core < std::ssize(program); ++core) {
      for (const Step& step : program[core].steps) {
        Item& item = items_.emplace_back(Item{core, &step});
        const auto* fixpipe = item.as<Fixpipe>();
        if (fixpipe == nullptr || fixpipe->split == Fixpipe::Split::none) {
          add_accesses(item, step.instruction.op, tensors);
          continue;
        }
        for (int sub = 0; sub < kVectorCoresPerCube; ++sub)
          add_accesses(item, fixpipe->half(sub), tensors);
      }
    }
    edges_.resize(items_.size() * kMoments);
  }

  Verdict judge() {
    link_pipes();
    link_flags();
    link_cores();
    link_unit_flags();
    if (!verdict_.hangs) close();
    if (!verdict_.hangs) find_races();
    return verdict_;
  }

 private:
  struct Edge {
    int to;
    bool orders;  // otherwise it only decides whether the program can finish
  };
  using Items = std::vector<int>;

  int count() const { return static_cast<int>(items_.size()); }
  void link(int from, Moment first, int to, Moment then, bool orders = true) {
    edges_[from * kMoments + first].push_back({to * kMoments + then, orders});
  }

  // A block's cube core is followed by its vector cores.
  void add_accesses(Item& item, const Op& op, const std::vector<GmRegion>& tensors) const {
    const Core::Place& place = program_[item.core].place;
    Inspector rules(chip_, place.kind, tensors);
    rules.modes = item.step->instruction.modes;
    rules.ranks = place.ranks;
    rules.has_peers = place.mix == CoreMix::both;
    std::visit([&](const auto& typed) { inspect(typed, rules); }, op);
    for (const Access& access : rules.footprint) {
      int holder = item.core;
      if (place.kind == CoreKind::cube && access.space == UB)
        holder += 1 + std::get<Fixpipe>(op).sub_block;
      if (place.kind == CoreKind::vector && access.space == L1) holder -= 1 + place.sub_block;
      item.footprint.push_back(access);
      item.owners.push_back(holder);
    }
  }

  void link_pipes() {
    std::map<Pipe, int> last;
    for (int i = 0; i < count(); ++i) {
      const Item& item = items_[i];
      if (i > 0 && items_[i - 1].core == item.core) {
        link(i - 1, items_[i - 1].step->pipe == Pipe::S ? kEnded : kIssued, i, kIssued);
      } else {
        last.clear();
      }
      link(i, kIssued, i, kStarted);
      link(i, kStarted, i, kEnded);
      link(i, kEnded, i, kDrained);
      const bool follows_its_pipe = item.as<SetFlag>() != nullptr ||
                                    item.as<CrossSet>() != nullptr || item.as<Barrier>() != nullptr;
      for (const auto& [pipe, ahead] : last) {
        const bool same_pipe = pipe == item.step->pipe;
        if (item.as<BarrierAll>() != nullptr || (same_pipe && follows_its_pipe))
          link(ahead, kDrained, i, kEnded);
        if (!same_pipe) continue;
        const bool in_order = pipe == Pipe::V && chip_.vector.in_order;
        link(ahead, in_order || items_[ahead].holds_its_pipe() ? kEnded : kStarted, i, kStarted);
        link(ahead, kDrained, i, kDrained);
      }
      last[item.step->pipe] = i;
    }
  }

  void pair_up(const Items& sets, const Items& waits) {
    verdict_.hangs |= waits.size() > sets.size();
    verdict_.leaves_flags |= waits.size() < sets.size();
    for (std::size_t n = 0; n < std::min(sets.size(), waits.size()); ++n)
      link(sets[n], kEnded, waits[n], kEnded);
  }

  void link_flags() {
    std::map<std::tuple<int, Pipe, Pipe, int>, std::pair<Items, Items>> flags;
    for (int i = 0; i < count(); ++i) {
      if (const auto* set = items_[i].as<SetFlag>())
        flags[{items_[i].core, set->from, set->to, set->id}].first.push_back(i);
      if (const auto* wait = items_[i].as<WaitFlag>())
        flags[{items_[i].core, wait->from, wait->to, wait->id}].second.push_back(i);
    }
    for (const auto& [flag, uses] : flags) pair_up(uses.first, uses.second);
  }

  static bool signals(const Core::Place& from, CrossMode mode, const Core::Place& to) {
    if (from.rank != to.rank || mode == CrossMode::rank) return false;
    if (mode == CrossMode::all_cores) return from.kind == to.kind;
    if (mode != CrossMode::vector_pair) return from.kind != to.kind && from.block == to.block;
    const Index blocks_in_pair = from.mix == CoreMix::both ? 1 : kVectorCoresPerCube;
    return from.kind == CoreKind::vector && to.kind == CoreKind::vector &&
           from.block / blocks_in_pair == to.block / blocks_in_pair;
  }

  // Which of its counters a set raises on a core, if any.
  static std::optional<int> counter_of(const Core::Place& from, const CrossSet& set,
                                       const Core::Place& to) {
    if (set.mode == CrossMode::rank && to.rank == set.rank && to.kind == from.kind &&
        to.block == from.block && to.sub_block == from.sub_block)
      return set.id + 100 * static_cast<int>(from.rank + 1);
    if (!signals(from, set.mode, to)) return std::nullopt;
    if (set.mode != CrossMode::pair) return set.id;
    if (to.kind == CoreKind::cube) return set.id + 16 * from.sub_block;
    return set.id / 16 == to.sub_block ? std::optional(set.id % 16) : std::nullopt;
  }

  void link_cores() {
    using Counter = std::pair<int, int>;           // a core and an id
    std::map<Counter, std::map<int, Items>> sets;  // by each core that must set it
    std::map<Counter, Items> waits;
    for (int i = 0; i < count(); ++i) {
      const int core = items_[i].core;
      if (const auto* wait = items_[i].as<CrossWait>())
        waits[{core, wait->id + 100 * (wait->rank + 1)}].push_back(i);
      const auto* set = items_[i].as<CrossSet>();
      for (int to = 0; set != nullptr && to < std::ssize(program_); ++to) {
        const auto id = counter_of(program_[core].place, *set, program_[to].place);
        if (!id) continue;
        std::map<int, Items>& setters = sets[{to, *id}];
        setters[core].push_back(i);
        for (int from = 0; set->mode != CrossMode::pair && from < std::ssize(program_); ++from) {
          if (signals(program_[from].place, set->mode, program_[to].place))
            setters.try_emplace(from);
        }
      }
    }
    for (const auto& [counter, waiting] : waits) verdict_.hangs |= !sets.contains(counter);
    for (const auto& [counter, setters] : sets) {
      for (const auto& [from, its_sets] : setters) pair_up(its_sets, waits[counter]);
    }
  }

  // A fractal's bit is turned by a final mmad and a final fixpipe in alternation.
  void link_unit_flags() {
    std::map<std::tuple<int, Index, bool>, Items> finals;  // by core, fractal and "is a fixpipe"
    for (int i = 0; i < count(); ++i) {
      Item& item = items_[i];
      const bool drains = item.step->pipe == Pipe::FIX;
      for (const Access& access : item.footprint) {
        if (access.space != L0C) continue;
        access.range.for_each_run([&](Index begin, Index end) {
          for (Index f = begin / kSumFractalBytes; f * kSumFractalBytes < end; ++f) {
            Items& earlier = finals[{item.core, f, drains}];
            const int turns = 2 * static_cast<int>(earlier.size()) + (drains ? 1 : 0);
            if (item.turns.emplace(f, turns).second && item.unit_flag() == UnitFlag::final)
              earlier.push_back(i);
          }
        });
      }
    }
    for (int i = 0; i < count(); ++i) {
      const Item& item = items_[i];
      if (item.unit_flag() == UnitFlag::off) continue;
      const bool drains = item.step->pipe == Pipe::FIX;
      for (const auto& [fractal, turns] : item.turns) {
        const Items& others = finals[{item.core, fractal, !drains}];
        if (!drains && item.unit_flag() == UnitFlag::final)
          verdict_.leaves_flags |= turns / 2 >= std::ssize(others);
        if (turns == 0) continue;
        if ((turns - 1) / 2 >= std::ssize(others)) {
          verdict_.hangs = true;
          continue;
        }
        // A fixpipe can do nothing before its first sums exist.
        link(others[(turns - 1) / 2], kStarted, i, kStarted,
             drains && fractal == item.turns.begin()->first);
      }
    }
  }

  // Finds, for each moment, all the instructions that have ended by then.
  void close() {
    ended_.assign(edges_.size(), boost::dynamic_bitset<>(items_.size()));
    std::vector<int> unmet(edges_.size());
    for (const std::vector<Edge>& edges : edges_) {
      for (const Edge& edge : edges) ++unmet[edge.to];
    }
    std::vector<int> reached;
    for (int node = 0; node < std::ssize(edges_); ++node) {
      if (unmet[node] == 0) reached.push_back(node);
    }
    for (std::size_t next = 0; next < reached.size(); ++next) {
      const int node = reached[next];
      if (node % kMoments == kEnded) ended_[node].set(node / kMoments);
      for (const Edge& edge : edges_[node]) {
        if (edge.orders) ended_[edge.to] |= ended_[node];
        if (--unmet[edge.to] == 0) reached.push_back(edge.to);
      }
    }
    verdict_.hangs = reached.size() < edges_.size();
  }

  bool ordered_in_l0c(const Item& first, const Item& second, Index fractal) const {
    const int before = first.turns.at(fractal);
    const int after = second.turns.at(fractal);
    if (before < after && second.unit_flag() != UnitFlag::off) return true;
    if (after < before && first.unit_flag() != UnitFlag::off) return true;
    const auto* one = first.as<Mmad>();
    const auto* other = second.as<Mmad>();
    return one != nullptr && other != nullptr && one->c.offset == other->c.offset &&
           one->row_fractals() * one->col_fractals() >= chip_.cube.ordered_fractals;
  }

  bool conflict(const Item& first, const Item& second) const {
    Index ordered_fractal = -1;
    const auto is_unordered = [&](Index fractal) {
      return std::exchange(ordered_fractal, fractal) != fractal &&
             !ordered_in_l0c(first, second, fractal);
    };
    for (std::size_t i = 0; i < first.footprint.size(); ++i) {
      for (std::size_t j = 0; j < second.footprint.size(); ++j) {
        const Access& a = first.footprint[i];
        const Access& b = second.footprint[j];
        const bool same_memory =
            a.space == b.space &&
            (a.space == GM ? a.region == b.region : first.owners[i] == second.owners[j]);
        const bool commute = a.kind == b.kind && a.kind != Access::Kind::write;
        if (same_memory && !commute && any_shared_byte(a.range, b.range, [&](Index byte) {
              return a.space != L0C || is_unordered(byte / kSumFractalBytes);
            }))
          return true;
      }
    }
    return false;
  }

  void find_races() {
    Items work;
    for (int later = 0; later < count(); ++later) {
      if (items_[later].footprint.empty()) continue;
      for (const int earlier : work) {
        if (ended_[later * kMoments + kStarted].test(earlier) ||
            ended_[earlier * kMoments + kStarted].test(later) ||
            !conflict(items_[earlier], items_[later]))
          continue;
        const Where a = items_[earlier].step->instruction.where;
        const Where b = items_[later].step->instruction.where;
        verdict_.races.insert(LinePair{place(a.file, a.line), place(b.file, b.line)});
      }
      work.push_back(later);
    }
  }

  const Program& program_;
  const Chip& chip_;
  std::vector<Item> items_;               // by core, in program order
  std::vector<std::vector<Edge>> edges_;  // by item and moment
  std::vector<boost::dynamic_bitset<>> ended_;
  Verdict verdict_;
};

}  // namespace

LinePair lines_of(const Diagnostic& race) {
  return {place(race.error.file, race.error.line),
          place(race.notes.at(0).file, race.notes.at(0).line)};
}

Verdict check_naively(const Program& program, const Chip& chip,
                      const std::vector<GmRegion>& tensors) {
  return Graph(program, chip, tensors).judge();
}

}  // namespace cubesim::testing
