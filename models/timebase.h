#pragma once

#include <cmath>
#include <systemc>

#include "cubesim/sim/support/index.h"

namespace cubesim::model {

/// Converts between SystemC time and cycles since the launch began.
class Timebase {
 public:
  explicit Timebase(double clock_mhz)
      : period_(sc_core::sc_time(1 / clock_mhz, sc_core::SC_US).value()),
        context_(*sc_core::sc_get_curr_simcontext()) {}

  void begin_launch() { origin_ = context_.time_stamp().value(); }
  Cycles now() const { return cycles_at(sc_core::SC_ZERO_TIME); }
  /// The first cycle that is not before `delay` from now.
  Cycles cycles_at(const sc_core::sc_time& delay) const {
    return static_cast<Cycles>(
        (context_.time_stamp().value() - origin_ + delay.value() + period_ - 1) / period_);
  }
  sc_core::sc_time duration(Cycles cycles) const {
    return sc_core::sc_time::from_value(cycles * period_);
  }
  /// From now until `cycle`; zero if that is past.
  sc_core::sc_time until(Cycles cycle) const {
    const sc_dt::uint64 target = origin_ + cycle * period_;
    const sc_dt::uint64 now = context_.time_stamp().value();
    return sc_core::sc_time::from_value(target > now ? target - now : 0);
  }

 private:
  sc_dt::uint64 period_;
  sc_dt::uint64 origin_ = 0;
  sc_core::sc_simcontext& context_;
};

}  // namespace cubesim::model
