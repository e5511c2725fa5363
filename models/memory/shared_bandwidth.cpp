#include "cubesim/models/memory/shared_bandwidth.h"

#include <utility>

namespace cubesim::model {
namespace {

constexpr double kRoundingSlack = 1e-6;  // cycles

}  // namespace

SharedBandwidth::SharedBandwidth(const sc_core::sc_module_name& name, const Timebase& time,
                                 double bytes_per_cycle, double queueing, Handler on_finish)
    : sc_module(name),
      time_(time),
      capacity_(bytes_per_cycle),
      queueing_(queueing),
      on_finish_(std::move(on_finish)) {
  SC_METHOD(finish_due);
  sensitive << due_;
  dont_initialize();
}

void SharedBandwidth::start(void* flow, double bytes, double cycles, Cycles now) {
  catch_up(now);
  flows_.push({progress_ + cycles, bytes / cycles, started_++, flow});
  demand_ += bytes / cycles;
  schedule();
}

void SharedBandwidth::catch_up(Cycles now) {
  if (flows_.empty()) {
    demand_ = progress_ = 0;  // Rounding errors end here.
  } else {
    progress_ += static_cast<double>(now - updated_) / slowdown_;
  }
  updated_ = now;
}

// A wake-up that a later flow has made too early is left in place: it finds nothing due.
void SharedBandwidth::schedule() {
  if (flows_.empty()) return;
  const double x = demand_ / capacity_;
  slowdown_ = (1 + x + std::sqrt((1 - x) * (1 - x) + 4 * queueing_ * x)) / 2;
  const double wait = std::ceil((flows_.top().finish - progress_) * slowdown_ - kRoundingSlack);
  const Cycles due = updated_ + std::max<Cycles>(static_cast<Cycles>(wait), 1);
  if (scheduled_ >= 0 && scheduled_ <= due) return;
  scheduled_ = due;
  due_.notify(time_.until(due));
}

void SharedBandwidth::finish_due() {
  const Cycles now = std::exchange(scheduled_, -1);
  catch_up(now);
  while (!flows_.empty() && flows_.top().finish <= progress_ + kRoundingSlack) {
    const Flow flow = flows_.top();
    flows_.pop();
    demand_ -= flow.rate;
    on_finish_(flow.handle, now);
  }
  schedule();
}

}  // namespace cubesim::model
