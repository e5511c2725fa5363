#include "cubesim/sim/support/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "cubesim/sim/support/error.h"

namespace cubesim {

MappedFile::MappedFile(const InputFile& file)
    : bytes_(std::filesystem::file_size(file.path())), skipped_(bytes_ - file.remaining()) {
  const int descriptor = open(file.path().c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor >= 0)
    memory_ = mmap(nullptr, bytes_, PROT_READ, MAP_PRIVATE | MAP_POPULATE, descriptor, 0);
  const int error = errno;
  if (descriptor >= 0) close(descriptor);
  if (descriptor < 0 || memory_ == MAP_FAILED)
    refuse("cannot read {}: {}", file.path(), std::generic_category().message(error));
}

MappedFile::~MappedFile() { munmap(memory_, bytes_); }

}  // namespace cubesim
