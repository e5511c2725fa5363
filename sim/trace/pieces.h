#pragma once

#include <memory>
#include <string>

#include "cubesim/sim/support/index.h"

struct gzFile_s;

namespace cubesim::trace {

/// A trace file, gzipped or not, as a series of small JSON documents, each with some of its events.
/// They are cut at the writer's line ends, so a file that has been laid out anew is one piece.
class Pieces {
 public:
  /// `padding` more bytes after each piece can be read.
  Pieces(std::string path, Index padding);

  std::string_view next();
  bool at_end() const { return at_end_; }

 private:
  void read_more();

  std::string path_;
  std::size_t padding_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string piece_;
  std::string rest_;  // read, but past the last cut
  bool at_end_ = false;
};

}  // namespace cubesim::trace
