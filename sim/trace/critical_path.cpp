#include "cubesim/sim/trace/critical_path.h"

namespace cubesim::trace {
namespace {

using Kind = Operation::Kind;

// Goes back from the end of the run, each time to whatever the present instruction had to wait for.
class PathWalk {
 public:
  explicit PathWalk(const Trace& trace) : trace_(trace), now_(trace.report.cycles) {}

  std::vector<Step> walk() {
    Index slices = 0;
    for (const Core& core : trace_.cores) {
      for (const std::vector<Slice>& lane : core.lanes) slices += std::ssize(lane);
    }
    std::optional<Place> place = last_to_end(0, static_cast<int>(trace_.cores.size()), INT32_MAX);
    if (place) step(Step::Kind::outside, place->slice->end);
    // Only a trace that was edited can go round in a circle.
    for (Index budget = 2 * slices; place && budget >= 0; --budget) place = leave(*place);
    step(trace_.describe_selection().empty() ? Step::Kind::launch : Step::Kind::outside, 0);
    std::ranges::reverse(steps_);
    return std::move(steps_);
  }

 private:
  struct Place {
    int core;
    Pipe pipe;
    const Slice* slice;
  };

  const std::vector<Slice>& lane_of(const Place& place) const {
    return trace_.cores[place.core].lanes[place.pipe];
  }

  void step(Step::Kind kind, Cycles back_to, const Place& place = {-1, Pipe::S, nullptr}) {
    if (back_to >= now_) return;
    steps_.push_back({kind, {back_to, now_ - back_to}, place.core, place.pipe, place.slice});
    now_ = back_to;
  }

  std::optional<Place> find(int core, Serial seq) const {
    if (core < 0) return std::nullopt;
    for (const Pipe pipe : kAllPipes) {
      const std::vector<Slice>& lane = trace_.cores[core].lanes[pipe];
      const auto slice = std::ranges::lower_bound(lane, seq, {}, &Slice::seq);
      if (slice != lane.end() && slice->seq == seq) return Place{core, pipe, &*slice};
    }
    return std::nullopt;
  }

  // Of a lane's slices before `past`, the one that ends last. Only those in flight together can
  // end out of order, and a pipe has few of them.
  static const Slice* last_to_end(const std::vector<Slice>& lane, const Slice* past) {
    constexpr Index kMaxInFlight = 1024;
    const Slice* last = nullptr;
    const Slice* const first = past - std::min(past - lane.data(), kMaxInFlight);
    for (const Slice* slice = past; slice != first;) {
      if (--slice; last == nullptr || slice->end > last->end) last = slice;
    }
    return last;
  }

  // The same over whole cores, for the instructions before `seq` that have begun by now.
  std::optional<Place> last_to_end(int first_core, int end_core, Serial seq) const {
    std::optional<Place> last;
    for (int core = first_core; core < end_core; ++core) {
      for (const Pipe pipe : kAllPipes) {
        const std::vector<Slice>& lane = trace_.cores[core].lanes[pipe];
        const auto past = std::ranges::partition_point(
            lane, [&](const Slice& slice) { return slice.seq < seq && slice.start < now_; });
        const Slice* slice = last_to_end(lane, std::to_address(past));
        if (slice != nullptr && (!last || slice->end > last->slice->end))
          last = {core, pipe, slice};
      }
    }
    return last;
  }

  // What held an instruction after it had started, if anything did: a place, and until when.
  std::pair<std::optional<Place>, Cycles> holder_of(const Place& place) const {
    const Slice& slice = *place.slice;
    const Kind kind = trace_.operation_of(slice).kind;
    if (slice.until > slice.start && slice.until <= now_)
      return {find(slice.after_core, slice.after), slice.until};
    std::optional<Place> earlier;
    if (kind == Kind::barrier_all) {
      earlier = last_to_end(place.core, place.core + 1, slice.seq);
    } else if (kind == Kind::barrier || (kind == Kind::set && now_ > slice.free)) {
      if (const Slice* last = last_to_end(lane_of(place), &slice))
        earlier = {place.core, place.pipe, last};
    }
    if (earlier && earlier->slice->end <= now_) return {earlier, earlier->slice->end};
    return {};
  }

  std::optional<Place> leave(const Place& place) {
    const Slice& slice = *place.slice;
    const Step::Kind kind =
        trace_.operation_of(slice).kind == Kind::work ? Step::Kind::work : Step::Kind::sync;
    if (const auto [holder, until] = holder_of(place); until > slice.start) {
      step(kind, until, place);
      return holder ? holder : resume_before(place);
    }
    step(kind, slice.start, place);
    if (slice.issued_after >= 0) return leave_scalar_unit(place);
    const bool has_previous = &slice != lane_of(place).data();
    if (has_previous && (&slice - 1)->free >= now_)
      return Place{place.core, place.pipe, &slice - 1};
    return slice.after != 0 ? find(slice.after_core, slice.after) : std::nullopt;
  }

  // The holder is on a core that the trace left out, so the chain goes on in the waiting pipe.
  std::optional<Place> resume_before(const Place& place) {
    step(Step::Kind::outside, place.slice->start);
    return place;
  }

  std::optional<Place> leave_scalar_unit(const Place& place) {
    const Place issuing{place.core, Pipe::S, place.slice};
    if (place.slice->issued_after > 0) {
      const auto holder = find(place.core, place.slice->issued_after);
      if (holder) step(Step::Kind::issue, holder->slice->free, issuing);
      return holder;
    }
    const std::vector<BlockRun>& blocks = trace_.cores[place.core].blocks;
    const auto next = std::ranges::upper_bound(blocks, now_, {}, &BlockRun::start);
    if (next == blocks.begin()) return std::nullopt;
    step(Step::Kind::issue, (next - 1)->start, issuing);
    if (next - 1 == blocks.begin()) {
      step(Step::Kind::launch, 0);
      return std::nullopt;
    }
    const auto [first, end] = cores_of_block(place.core);
    const auto previous = last_to_end(first, end, INT32_MAX);
    if (previous) step(Step::Kind::launch, previous->slice->end);
    return previous;
  }

  // A queued block starts once all the cores of the last one are through.
  std::pair<int, int> cores_of_block(int core) const {
    if (trace_.cores.front().id.kind != CoreKind::cube) return {core, core + 1};
    const auto [first, end] = std::equal_range(
        trace_.cores.begin(), trace_.cores.end(), trace_.cores[core],
        [](const Core& a, const Core& b) { return group_of(a.id) < group_of(b.id); });
    return {static_cast<int>(first - trace_.cores.begin()),
            static_cast<int>(end - trace_.cores.begin())};
  }

  const Trace& trace_;
  Cycles now_;
  std::vector<Step> steps_;
};

}  // namespace

std::string_view name(Step::Kind kind) {
  constexpr std::array<std::string_view, 5> kNames{"launch", "issue", "work", "sync", "outside"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::vector<Step> critical_path(const Trace& trace) { return PathWalk(trace).walk(); }

std::string place_of(const Trace& trace, const Step& step) {
  if (step.slice == nullptr) return std::string(name(step.kind));
  if (step.kind == Step::Kind::sync) return "flags";
  return trace.pipe_name(trace.cores[step.core], step.pipe);
}

std::vector<std::pair<std::string, Cycles>> time_by_place(const Trace& trace,
                                                          const std::vector<Step>& path) {
  std::map<std::string, Cycles> sums;
  for (const Step& step : path) sums[place_of(trace, step)] += step.cycles.size;
  std::vector<std::pair<std::string, Cycles>> places(sums.begin(), sums.end());
  std::ranges::stable_sort(places, std::greater{}, [](const auto& place) { return place.second; });
  return places;
}

}  // namespace cubesim::trace
