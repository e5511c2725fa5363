#include "support/stock_run.h"

#include "cubesim/sim/support/text.h"
#include "cubesim/tools/runner/run.h"

namespace cubesim::testing {

Report time_kernel(const std::string& kernel, const std::string& chip, const std::string& params) {
  RunRequest request{{"kernel", kernel}};
  request.options.set({"chip", chip});
  request.options.set({"timing_only", "true"});
  for (const std::string_view entry : split(params, ' ')) {
    if (entry.empty()) continue;
    const auto parts = split(entry, '=');
    const Setting setting{std::string(parts.at(0)), std::string(parts.at(1))};
    if (setting.key.starts_with(kChipPrefix)) {
      request.chip_overrides.push_back({setting.key.substr(kChipPrefix.size()), setting.value});
    } else if (setting.key == "l2" || setting.key.starts_with("trace")) {
      request.options.set(setting);
    } else {
      request.params.push_back(setting);
    }
  }
  return Runner().run(find_kernel(kernel), request);
}

}  // namespace cubesim::testing
