#include "cubesim/sim/support/input_file.h"

#include <filesystem>

#include "cubesim/sim/support/error.h"

namespace cubesim {

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  std::error_code error;
  remaining_ = static_cast<Index>(std::filesystem::file_size(path_, error));
  if (!error) {
    stream_.open(path_, std::ios::binary);
    if (!stream_) error.assign(errno, std::generic_category());
  }
  if (error) refuse("cannot read {}: {}", path_, error.message());
}

void InputFile::read(void* destination, Index bytes) {
  if (!stream_.read(static_cast<char*>(destination), bytes)) refuse("{} is cut short", path_);
  remaining_ -= bytes;
}

std::string InputFile::read_text(Index bytes) {
  std::string text(static_cast<std::size_t>(bytes), '\0');
  read(text.data(), bytes);
  return text;
}

std::string read_whole_file(const std::string& path) {
  InputFile file(path);
  return file.read_text(file.remaining());
}

}  // namespace cubesim
