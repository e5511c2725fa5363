#include "cubesim/tools/sweep/search.h"

#include <queue>
#include <set>

#include "cubesim/tools/runner/run.h"

namespace cubesim::sweep {
namespace {

using Place = std::vector<int>;

constexpr double kSmallSpace = 2000;
constexpr Index kBudget = 150'000'000;  // instructions
constexpr Index kPointOverhead = 4000;  // what starting a point costs, in instructions
constexpr Index kMinPoints = 48;
constexpr std::size_t kWave = 16;

Point point_at(const SearchSpace& space, const Place& place) {
  Point point;
  for (std::size_t i = 0; i < place.size(); ++i)
    point.push_back({space.axes[i].name, space.axes[i].values[place[i]]});
  return point;
}

std::vector<Results::Entry> run_tasks(Index count, const std::function<Task(Index)>& task_at,
                                      WorkerPool& pool, const OnProgress& on_progress) {
  std::vector<Results::Entry> entries;
  Index next = 0;
  pool.run([&] { return next < count ? std::optional(task_at(next++)) : std::nullopt; },
           [&](const Task& task, Row row) {
             entries.push_back({task.number, task.point, std::move(row)});
             on_progress(std::ssize(entries), count);
           });
  std::ranges::sort(entries, {}, &Results::Entry::number);
  return entries;
}

// Each point that was run offers moves of three reaches. A far move must come from a faster point
// than a near one, to be tried as soon.
class Frontier {
 public:
  explicit Frontier(const SearchSpace& space) : space_(space), seen_{space.start} {}

  void offer(const Place& place, double time) {
    best_ = std::min(best_, time);
    constexpr std::array kHandicaps{1.0, 1.03, 1.06};
    for (int reach = 0; reach < std::ssize(kHandicaps); ++reach)
      offers_.emplace(time * kHandicaps[reach], reach, place);
  }

  std::vector<Place> next_wave() {
    constexpr double kHopeless = 1.25;
    while (pending_.size() < kWave && !offers_.empty() &&
           std::get<0>(offers_.top()) < best_ * kHopeless) {
      const auto [time, reach, place] = offers_.top();
      offers_.pop();
      expand(place, reach);
    }
    std::vector<Place> wave;
    for (; wave.size() < kWave && !pending_.empty(); pending_.pop())
      wave.push_back(pending_.front());
    return wave;
  }

 private:
  // Reach 0 is a step along one axis, 1 is any jump along one, and 2 is a step along two at once.
  void expand(const Place& from, int reach) {
    const auto count = [&](std::size_t axis) {
      return static_cast<int>(space_.axes[axis].values.size());
    };
    const auto visit = [&](const Place& place) {
      if (seen_.insert(place).second) pending_.push(place);
    };
    for (std::size_t axis = 0; axis < from.size(); ++axis) {
      Place place = from;
      for (place[axis] = 0; place[axis] < count(axis); ++place[axis]) {
        const bool is_step = std::abs(place[axis] - from[axis]) == 1;
        if (reach == 1 || (reach == 0 && is_step)) visit(place);
        for (std::size_t other = 0; reach == 2 && is_step && other < axis; ++other) {
          for (const int step : {-2, -1, 1, 2}) {
            Place corner = place;
            corner[other] += step;
            if (corner[other] >= 0 && corner[other] < count(other)) visit(corner);
          }
        }
      }
    }
  }

  using Offer = std::tuple<double, int, Place>;
  const SearchSpace& space_;
  std::set<Place> seen_;
  std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers_;
  std::queue<Place> pending_;
  double best_ = std::numeric_limits<double>::infinity();
};

}  // namespace

SearchSpace::SearchSpace(const Study& study) {
  RunRequest request;
  study.fill(request, {}, false);
  const auto kernel = study.kernel.create();
  const Chip chip = load_chip(request.options.chip, request.chip_overrides);
  axes = plan_kernel(*kernel, chip, request).tunables();
  if (axes.empty())
    refuse(
        "nothing is left to tune: {} offers no values with Plan::tune() for a parameter that was "
        "not given",
        study.kernel.name);
  for (const Plan::Tunable& axis : axes)
    start.push_back(
        static_cast<int>(std::ranges::find(axis.values, axis.chosen) - axis.values.begin()));
}

double SearchSpace::size() const {
  double points = 1;
  for (const Plan::Tunable& axis : axes) points *= static_cast<double>(axis.values.size());
  return points;
}

std::vector<Results::Entry> run_all(const std::vector<Point>& points, WorkerPool& pool,
                                    const OnProgress& on_progress) {
  return run_tasks(
      std::ssize(points),
      [&](Index i) {
        return Task{i, points[i]};
      },
      pool, on_progress);
}

std::vector<Results::Entry> search(const SearchSpace& space, bool exhaustive, WorkerPool& pool,
                                   const OnProgress& on_progress) {
  if (exhaustive && space.size() > Space::kMaxRuns) {
    refuse("the space has {:.0f} points, and the limit is {}; fix some of its parameters",
           space.size(), Space::kMaxRuns);
  }
  if (exhaustive || space.size() <= kSmallSpace) {
    const auto task_at = [&](Index number) {
      Place place(space.axes.size());
      for (Index axis = std::ssize(place) - 1, rest = number; axis >= 0;
           rest /= std::ssize(space.axes[axis--].values)) {
        place[axis] = static_cast<int>(rest % std::ssize(space.axes[axis].values));
      }
      return Task{number, point_at(space, place)};
    };
    return run_tasks(static_cast<Index>(space.size()), task_at, pool, on_progress);
  }

  std::vector<Results::Entry> entries;
  Frontier frontier(space);
  Index spent = 0;
  for (std::vector<Place> wave{space.start};
       !wave.empty() && (spent < kBudget || std::ssize(entries) < kMinPoints);
       wave = frontier.next_wave()) {
    for (Results::Entry& entry : run_tasks(
             std::ssize(wave),
             [&](Index i) {
               return Task{i, point_at(space, wave[i])};
             },
             pool, [](Index, Index) {})) {
      if (entry.row.status == Row::Status::ok)
        frontier.offer(wave[entry.number], entry.row.time_us);
      spent += entry.row.instructions +
               (entry.row.status == Row::Status::invalid ? kPointOverhead / 8 : kPointOverhead);
      entry.number = std::ssize(entries);
      entries.push_back(std::move(entry));
    }
    on_progress(std::ssize(entries),
                std::max(std::ssize(entries), std::ssize(entries) * kBudget / spent));
  }
  return entries;
}

}  // namespace cubesim::sweep
