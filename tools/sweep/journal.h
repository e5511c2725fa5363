#pragma once

#include <map>

#include "cubesim/tools/sweep/row.h"

namespace cubesim::sweep {

/// The rows of a sweep as they come, in a hidden file beside its CSV, so that it can resume. It
/// also remembers which sweep wrote that CSV.
class Journal {
 public:
  struct Identity {
    std::string owner;        // the sweep file
    std::string fingerprint;  // of all that its rows depend on
  };

  /// Refuses a CSV, or an unfinished journal, that comes from elsewhere, unless told to
  /// `overwrite`.
  Journal(const std::string& csv_path, const Identity& identity, bool overwrite);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;

  /// The rows of earlier runs of the same sweep, by number. Those that crashed are left to run
  /// again.
  std::map<Index, Row> take_rows() { return std::move(rows_); }
  void add(Index number, const Row& row);
  /// Call it before the CSV is replaced with this text.
  void note_csv(const std::string& text);

 private:
  struct File {
    ~File();
    int descriptor = -1;
  };
  void lock(const std::string& csv_path);
  void append(const std::string& line);
  [[noreturn]] void fail() const;

  std::string path_;
  File file_;
  std::map<Index, Row> rows_;
};

}  // namespace cubesim::sweep
