#include "support/stock_run.h"

#include "cubesim/models/device.h"
#include "cubesim/sim/support/text.h"

namespace cubesim::testing {

Report time_kernel(const std::string& kernel, const std::string& chip, const std::string& params) {
  const auto instance = find_kernel(kernel).create();
  std::vector<Setting> overrides;
  LaunchOptions options;
  for (const std::string_view entry : split(params, ' ')) {
    if (entry.empty()) continue;
    const auto parts = split(entry, '=');
    const Setting setting{std::string(parts.at(0)), std::string(parts.at(1))};
    if (setting.key.starts_with("chip.")) {
      overrides.push_back({setting.key.substr(5), setting.value});
    } else if (setting.key == "l2") {
      options.warm_l2 = setting.value == "warm";
    } else {
      instance->set(setting);
    }
  }
  Device device(load_chip(chip, overrides), {.timing_only = true});
  const Plan plan = instance->make_plan(device.chip(), {});
  return device.launch(*instance, plan, device.allocate(plan), options);
}

}  // namespace cubesim::testing
