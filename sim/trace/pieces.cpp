#include "cubesim/sim/trace/pieces.h"

#include <zlib.h>

#include <system_error>

#include "cubesim/sim/support/input_file.h"
#include "cubesim/sim/support/text.h"
#include "cubesim/sim/trace/trace.h"

namespace cubesim::trace {
namespace {

constexpr std::size_t kReadBytes = 1 << 18;
constexpr std::size_t kMaxPieceBytes = 1 << 30;

}  // namespace

Pieces::Pieces(std::string path, Index padding)
    : path_(InputFile(std::move(path)).path()),
      padding_(padding),
      file_(gzopen(path_.c_str(), "rbe"), gzclose) {
  if (!file_) refuse("cannot read {}: {}", path_, std::generic_category().message(errno));
  gzbuffer(file_.get(), kReadBytes / 4);
}

void Pieces::read_more() {
  const std::size_t held = piece_.size();
  if (held > kMaxPieceBytes) {
    refuse("{} has over {} that is not laid out as cubesim writes a trace, an event to a line",
           path_, format_bytes(kMaxPieceBytes));
  }
  piece_.resize(held + kReadBytes);
  const std::size_t bytes = gzfread(&piece_[held], 1, kReadBytes, file_.get());
  piece_.resize(held + bytes);
  at_end_ = bytes < kReadBytes;
  int error = Z_OK;
  const char* cause = gzerror(file_.get(), &error);
  if (error == Z_BUF_ERROR) refuse("{} is cut off: its gzip data ends early", path_);
  if (error != Z_OK) refuse("cannot read {}", cause);  // It starts with the path.
}

std::string_view Pieces::next() {
  // No string holds a line end, so this stands only between two events.
  constexpr std::string_view kEvent = "\n{\"pid\":";
  piece_ = rest_;
  while (true) {
    const std::size_t searched = piece_.size();
    read_more();
    if (at_end_) break;
    const std::size_t found = std::string_view(piece_).substr(searched).rfind(kEvent);
    if (found == std::string_view::npos) continue;
    const std::size_t comma = piece_.find_last_not_of("\r\n ", searched + found);
    if (comma == std::string::npos || piece_[comma] != ',') continue;
    rest_.assign(kOpening).append(piece_, comma + 1);
    piece_.erase(comma).append("]}");
    break;
  }
  const std::size_t size = piece_.size();
  piece_.resize(size + padding_);
  constexpr std::string_view kBom = "\xEF\xBB\xBF";
  return std::string_view(piece_.data(), size).substr(piece_.starts_with(kBom) ? kBom.size() : 0);
}

}  // namespace cubesim::trace
