#pragma once

#include <fstream>
#include <map>
#include <string>

#include "cubesim/sim/support/index.h"

namespace cubesim {

/// A regular file whose errors name it.
class InputFile {
 public:
  explicit InputFile(std::string path);

  const std::string& path() const { return path_; }
  Index remaining() const { return remaining_; }
  void read(void* destination, Index bytes);
  std::string read_text(Index bytes);

 private:
  std::string path_;
  std::ifstream stream_;
  Index remaining_ = 0;
};

std::string read_whole_file(const std::string& path);

/// While it lives, this thread reads other files in place of some, and messages keep the first
/// names. That is how files that came from another machine are read.
class StandIns {
 public:
  using Paths = std::map<std::string, std::string>;
  explicit StandIns(const Paths& paths);
  StandIns(const StandIns&) = delete;
  StandIns& operator=(const StandIns&) = delete;
  ~StandIns();
};

}  // namespace cubesim
