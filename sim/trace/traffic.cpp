#include "cubesim/sim/trace/traffic.h"

namespace cubesim::trace {
namespace {

constexpr Index kMaxStretches = 1024;

void halve(std::vector<double>& series) {
  series.resize(round_up(std::ssize(series), 2));
  for (std::size_t i = 0; 2 * i < series.size(); ++i) series[i] = series[2 * i] + series[2 * i + 1];
  series.resize(series.size() / 2);
}

}  // namespace

void add_traffic(Traffic& traffic, const Event& event) {
  const auto all = {&traffic.hbm, &traffic.l2_read, &traffic.l2_write};
  const Cycles end = std::max(event.free, event.start + 1);
  for (; end > kMaxStretches * traffic.stretch; traffic.stretch *= 2) {
    for (std::vector<double>* series : all) halve(*series);
  }
  const Index stretches = ceil_div(end, traffic.stretch);
  if (stretches > std::ssize(traffic.hbm)) {
    for (std::vector<double>* series : all) series->resize(stretches);
  }

  const auto spread = [&](std::vector<double>& series, Index bytes) {
    const double rate = static_cast<double>(bytes) / static_cast<double>(end - event.start);
    for (Index i = event.start / traffic.stretch; i < stretches && bytes > 0; ++i) {
      const Cycles inside =
          std::min(end, (i + 1) * traffic.stretch) - std::max(event.start, i * traffic.stretch);
      series[i] += rate * static_cast<double>(inside);
    }
  };
  spread(traffic.hbm, event.losses.hbm_bytes);
  traffic.refetched_bytes += event.losses.refetched_bytes;
  for (const Access& access : event.footprint) {
    if (access.space == GM && !access.bypass_l2)
      spread(access.writes() ? traffic.l2_write : traffic.l2_read, access.range.bytes());
  }
}

}  // namespace cubesim::trace
