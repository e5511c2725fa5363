#include "cubesim/tools/cli/dask_relay.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <system_error>

#include "cubesim/sim/support/embedded.h"
#include "cubesim/sim/trace/json.h"

namespace cubesim {

EmbeddedFiles python_scripts();

void cli::become_dask_relay(const std::string& scheduler, LineSocket& parent) {
  const char* chosen = std::getenv("CUBESIM_PYTHON");
  const char* python = chosen != nullptr ? chosen : CUBESIM_PYTHON;
  fcntl(parent.descriptor(), F_SETFD, 0);
  // -P keeps the working folder out of the module path.
  execlp(python, python, "-P", "-c", std::string(python_scripts().front().text).c_str(),
         scheduler.c_str(), std::to_string(parent.descriptor()).c_str(), nullptr);
  const std::string message =
      fmt::format("--scheduler needs Python, and {} does not start: {}; set CUBESIM_PYTHON", python,
                  std::generic_category().message(errno));
  parent.send_line(fmt::format(R"(["error", {}])", json_string(message)));
}

}  // namespace cubesim
