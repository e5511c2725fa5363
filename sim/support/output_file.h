#pragma once

#include <string>
#include <string_view>

struct gzFile_s;

namespace cubesim {

/// A file that appears whole or not at all. It has no name until commit(), so a run that is
/// killed leaves nothing behind. A path that ends in `.gz` is compressed.
class OutputFile {
 public:
  /// Refuses a path that cannot be written, so open it before the work that fills it.
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  const std::string& path() const { return path_; }
  void write(std::string_view bytes);
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  std::string target_;     // the path with links followed; empty for a device or a pipe
  std::string temporary_;  // the name that it has just before it becomes the target
  bool named_ = false;
  int descriptor_ = -1;
  gzFile_s* stream_ = nullptr;
};

/// The same for two spellings of one file, which need not exist yet. Empty if it is unreachable.
std::string resolved_path(const std::string& path);

/// Refuses an output that names the same file as an input.
void refuse_overwriting(const std::string& output, const std::string& input);

}  // namespace cubesim
