// For libFuzzer. CUBESIM_FUZZ_TARGET names the target.

#include <cstdint>
#include <cstdlib>
#include <vector>

#include "cubesim/sim/support/text.h"
#include "fuzz/targets.h"

namespace cubesim::fuzz {
namespace {

Target chosen_target() {
  std::vector<std::string> names;
  names.reserve(kTargets.size());
  for (const Target& target : kTargets) names.emplace_back(target.name);
  const char* name = std::getenv("CUBESIM_FUZZ_TARGET");
  return kTargets.at(find_name("CUBESIM_FUZZ_TARGET", name != nullptr ? name : "", names));
}

}  // namespace
}  // namespace cubesim::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const cubesim::fuzz::Target target = cubesim::fuzz::chosen_target();
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
