#pragma once

#include <fstream>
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

}  // namespace cubesim
