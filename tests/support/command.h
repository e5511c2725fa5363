#pragma once

#include <filesystem>
#include <string>

namespace cubesim::testing {

struct Outcome {
  int status;  // 128 + the signal, if one ended it
  std::string out;
  std::string err;
};

/// A folder of its own for one test, in which commands run.
class Workspace {
 public:
  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  std::string path(const std::string& name) const { return root_ / name; }
  /// Returns the file's full path.
  std::string write(const std::string& name, const std::string& text) const;
  std::string read(const std::string& name) const;
  bool has(const std::string& name) const { return std::filesystem::exists(root_ / name); }

  /// Runs a shell command, with the built `cubesim` on the PATH and a kernel cache of its own.
  Outcome shell(const std::string& command) const;
  Outcome cubesim(const std::string& arguments) const { return shell("cubesim " + arguments); }

 private:
  std::filesystem::path root_;
};

/// A path in the checkout.
std::string source_path(const std::string& name);
/// A path in the reference data beside the checkout. Tests skip when it does not exist.
std::string shared_path(const std::string& name);

}  // namespace cubesim::testing
