#include "cubesim/sim/support/input_file.h"

#include <zlib.h>

#include <filesystem>

#include "cubesim/sim/support/error.h"
#include "cubesim/sim/support/text.h"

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

Unpacked read_unpacked(const std::string& path, Index limit, Index padding) {
  constexpr Index kMaxDeflateRatio = 1032;
  const Index stored = InputFile(path).remaining();
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) refuse("cannot read {}: {}", path, std::generic_category().message(errno));
  gzbuffer(file.get(), 1 << 18);
  Index size = stored;
  Unpacked result;
  if (stored <= limit) {
    // Pages cost nothing until they are touched.
    const Index room = std::min(limit, stored * (gzdirect(file.get()) != 0 ? 1 : kMaxDeflateRatio));
    result.memory = Pages(room + 1 + padding, Pages::Use::dense);
    size = static_cast<Index>(gzfread(result.memory.data(), 1, room + 1, file.get()));
  }
  if (size > limit) refuse("{} holds more than the limit of {}", path, format_bytes(limit));
  int error = Z_OK;
  const char* cause = gzerror(file.get(), &error);
  if (error == Z_BUF_ERROR) refuse("{} is cut off: its gzip data ends early", path);
  if (error != Z_OK) refuse("cannot read {}", cause);  // It starts with the path.
  result.text = {result.memory.as<char>(), static_cast<std::size_t>(size)};
  return result;
}

}  // namespace cubesim
