#include "support/command.h"

#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace cubesim::testing {

namespace fs = std::filesystem;

Workspace::Workspace() {
  std::string name = fs::temp_directory_path() / "cubesim-test-XXXXXX";
  root_ = mkdtemp(name.data());
}

Workspace::~Workspace() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

std::string Workspace::write(const std::string& name, const std::string& text) const {
  fs::create_directories((root_ / name).parent_path());
  std::ofstream(root_ / name, std::ios::binary) << text;
  return path(name);
}

std::string Workspace::read(const std::string& name) const {
  std::ostringstream text;
  text << std::ifstream(root_ / name, std::ios::binary).rdbuf();
  return text.str();
}

Outcome Workspace::shell(const std::string& command) const {
  std::ostringstream line;
  line << "cd " << root_ << " && export CUBESIM_CACHE=" << root_ / ".cache"
       << " PATH=" << fs::path(CUBESIM_COMMAND).parent_path() << ":\"$PATH\" && (\n"
       << command << "\n) >.stdout 2>.stderr";
  const int status = std::system(line.str().c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read(".stdout"),
          read(".stderr")};
}

std::string source_path(const std::string& name) { return fs::path(CUBESIM_SOURCE_DIR) / name; }
std::string shared_path(const std::string& name) { return source_path("../shared/" + name); }

}  // namespace cubesim::testing
