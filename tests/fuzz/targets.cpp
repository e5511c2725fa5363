#include "fuzz/targets.h"

#include "cubesim/sim/support/error.h"
#include "support/command.h"

namespace cubesim::fuzz {

void Target::operator()(std::string_view bytes) const {
  try {
    run(bytes);
  } catch (const RequestError&) {
    return;
  }
}

std::string scratch_file(const std::string& name, std::string_view bytes) {
  static const testing::Workspace folder;
  return folder.write(name, std::string(bytes));
}

}  // namespace cubesim::fuzz
