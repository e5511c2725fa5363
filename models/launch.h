#pragma once

#include <exception>
#include <functional>
#include <optional>

#include "cubesim/models/effect_queue.h"
#include "cubesim/models/launch_options.h"
#include "cubesim/sim/check/scope.h"
#include "cubesim/sim/support/crash_trap.h"

namespace cubesim::model {

/// What all the cores share during one launch.
struct Launch {
  Launch(const Chip& chip, const Grid& grid, const std::function<void(Core&)>& body,
         const LaunchOptions& options, std::vector<GmRegion> tensors,
         std::vector<GmShadow*> shadows)
      : grid(grid),
        body(body),
        options(options),
        tensors(std::move(tensors)),
        scope{chip, this->tensors, findings, std::move(shadows)} {}

  /// Ends the launch: every core stops where it is.
  void stop(Diagnostic diagnostic) {
    if (!stopped) findings.add(std::move(diagnostic));
    stopped = true;
  }
  /// The same, for what is not the kernel's fault. The host program gets the exception.
  void abandon(std::exception_ptr cause) {
    if (!stopped) error = std::move(cause);
    stopped = true;
  }
  void drain_effects() {
    const CrashTrap::Pause not_the_kernel;
    if (findings.has_race()) effects->use_one_thread();
    if (const auto fault = effects->drain()) {
      const CoreId core = scope.cores[fault->core].id;
      stop({Diagnostic::Kind::illegal_instruction,
            {fault->where, core, Pipe::V},
            fmt::format("on {}, {}", to_string(core), fault->reason)});
    }
    report_progress();
  }
  void report_progress() const {
    if (options.on_progress) options.on_progress({instructions, flops});
  }

  const Grid grid;
  const std::function<void(Core&)>& body;
  const LaunchOptions& options;
  const std::vector<GmRegion> tensors;
  Findings findings;
  CheckScope scope;
  std::optional<EffectQueue> effects;  // unless only timing is simulated
  Index instructions = 0;
  Index next_checkpoint = 0;  // the count at which the limit and the progress are next looked at

  double flops = 0;
  bool stopped = false;
  std::exception_ptr error;
};

}  // namespace cubesim::model
