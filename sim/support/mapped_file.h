#pragma once

#include <cstddef>

#include "cubesim/sim/support/input_file.h"

namespace cubesim {

/// What is left to read of a file, in memory without a copy. It must not be empty.
class MappedFile {
 public:
  explicit MappedFile(const InputFile& file);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  const std::byte* data() const { return static_cast<const std::byte*>(memory_) + skipped_; }

 private:
  std::size_t bytes_;
  std::size_t skipped_;
  void* memory_ = nullptr;
};

}  // namespace cubesim
