#include "cubesim/sim/support/input_file.h"

#include <filesystem>

#include "cubesim/sim/support/error.h"

namespace cubesim {
namespace {

thread_local const StandIns::Paths* stand_ins = nullptr;

}  // namespace

StandIns::StandIns(const Paths& paths) { stand_ins = &paths; }
StandIns::~StandIns() { stand_ins = nullptr; }

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  const std::string& actual =
      stand_ins != nullptr && stand_ins->contains(path_) ? stand_ins->at(path_) : path_;
  std::error_code error;
  remaining_ = static_cast<Index>(std::filesystem::file_size(actual, error));
  if (!error) {
    stream_.open(actual, std::ios::binary);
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
