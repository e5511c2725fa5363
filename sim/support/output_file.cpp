#include "cubesim/sim/support/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "cubesim/sim/support/error.h"

namespace cubesim {

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  namespace fs = std::filesystem;
  constexpr mode_t kAnyone = 0666;
  std::error_code missing;
  const fs::file_status status = fs::status(path_, missing);
  // What is wrong with a path that cannot name a regular file, open() will say.
  const bool is_new = status.type() == fs::file_type::not_found && fs::path(path_).has_filename();
  if (!is_new && !fs::is_regular_file(status)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    if (fs::exists(status) && access(path_.c_str(), W_OK) != 0) fail();
    const fs::path target = fs::exists(status) ? fs::canonical(path_) : fs::absolute(path_);
    target_ = target;
    temporary_ = target.parent_path() /
                 fmt::format(".cubesim-{}-{}", getpid(), static_cast<const void*>(this));
    // A nameless file gets its name through /proc.
    if (access("/proc/self/fd", X_OK) == 0)
      descriptor_ = open(target.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kAnyone);
    if (descriptor_ < 0) {  // Network file systems have no nameless files.
      descriptor_ = open(temporary_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, kAnyone);
      named_ = descriptor_ >= 0;
    }
    if (descriptor_ >= 0 && fs::exists(status)) {
      fchmod(descriptor_, static_cast<mode_t>(status.permissions()));
    }
  }
  if (descriptor_ < 0) fail();
  stream_ = gzdopen(descriptor_, path_.ends_with(".gz") ? "wb1" : "wbT");
  if (stream_ == nullptr) fail();
}

OutputFile::~OutputFile() {
  if (stream_ != nullptr) gzclose(stream_);
  if (named_) unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  if (gzfwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) fail();
}

void OutputFile::commit() {
  if (!target_.empty() && !named_) {
    if (gzflush(stream_, Z_SYNC_FLUSH) != Z_OK) fail();
    const std::string self = fmt::format("/proc/self/fd/{}", descriptor_);
    if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      fail();
    }
    named_ = true;
  }
  if (gzclose(std::exchange(stream_, nullptr)) != Z_OK) fail();
  if (named_ && rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  named_ = false;
}

void OutputFile::fail() const {
  refuse("cannot write {}: {}", path_, std::generic_category().message(errno));
}

std::string resolved_path(const std::string& path) {
  std::error_code unreachable;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path, unreachable),
                                           unreachable);
}

void refuse_overwriting(const std::string& output, const std::string& input) {
  std::error_code either_is_missing;
  if (std::filesystem::equivalent(output, input, either_is_missing))
    refuse("writing {} would replace the input {}", output, input);
}

}  // namespace cubesim
