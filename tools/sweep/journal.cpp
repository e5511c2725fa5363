#include "cubesim/tools/sweep/journal.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <set>

#include "cubesim/sim/support/input_file.h"
#include "cubesim/sim/support/text.h"

namespace cubesim::sweep {
namespace {

namespace fs = std::filesystem;
constexpr std::string_view kOwner = "cubesim sweep journal 1, of ";
constexpr std::string_view kRowsFor = "rows for ";
constexpr std::string_view kCsv = "csv ";

// The whole lines of a journal.
struct Contents {
  explicit Contents(const std::string& path) {
    std::ifstream file(path);
    for (std::string line; std::getline(file, line) && !file.eof(); bytes += std::ssize(line) + 1) {
      if (line.starts_with(kOwner)) {
        owner = line.substr(kOwner.size());
      } else if (line.starts_with(kRowsFor)) {
        fingerprint = line.substr(kRowsFor.size());
      } else if (line.starts_with(kCsv)) {
        csvs.insert(line.substr(kCsv.size()));
        is_finished = true;
      } else if (auto row = decode_row(line)) {
        if (row->second.status != Row::Status::crashed) rows.insert(std::move(*row));
        is_finished = false;
      }
    }
  }

  std::string owner;
  std::string fingerprint;
  std::set<std::string> csvs;  // digests of what it wrote
  std::map<Index, Row> rows;
  bool is_finished = true;
  Index bytes = 0;
};

}  // namespace

Journal::File::~File() {
  if (descriptor >= 0) close(descriptor);
}

Journal::Journal(const std::string& csv_path, const Identity& identity, bool overwrite) {
  const fs::path csv(csv_path);
  if (fs::exists(csv) && !fs::is_regular_file(csv)) return;  // A pipe or a device keeps nothing.
  path_ = csv.parent_path() / fmt::format(".{}.journal", csv.filename().string());
  if (csv.extension() == ".gz")
    refuse("{}: a sweep's CSV is not compressed; drop the .gz", csv_path);
  // Before it is read, so that no row is added meanwhile. A refusal leaves no new journal.
  if (fs::exists(path_)) lock(csv_path);
  Contents old(path_);
  const std::string owner = digest(identity.owner);
  const bool is_same = old.fingerprint == identity.fingerprint;
  const bool is_related = is_same || old.owner == owner;
  const std::string held =
      fs::exists(csv) && fs::file_size(csv) > 0 ? digest(read_whole_file(csv_path)) : "";
  if (!overwrite && !held.empty() && !(is_related && old.csvs.contains(held))) {
    refuse(
        "{} exists, and is not as this sweep wrote it; name another --output, or pass --overwrite",
        csv_path);
  }
  if (!overwrite && !is_related && !old.is_finished) {
    refuse(
        "another sweep has unfinished results for {}; name another --output, or pass --overwrite",
        csv_path);
  }

  if (file_.descriptor < 0) lock(csv_path);
  if (ftruncate(file_.descriptor, is_same ? old.bytes : 0) != 0) fail();
  if (is_same) rows_ = std::move(old.rows);
  if (!is_same || old.owner != owner) append(std::string(kOwner) + owner);
  if (!held.empty() && !(is_same && old.csvs.contains(held))) append(std::string(kCsv) + held);
  if (!is_same) append(std::string(kRowsFor) + identity.fingerprint);
}

void Journal::lock(const std::string& csv_path) {
  constexpr mode_t kAnyone = 0666;
  file_.descriptor = open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, kAnyone);
  if (file_.descriptor < 0) fail();
  if (flock(file_.descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    refuse("another sweep is writing {} now", csv_path);
}

void Journal::add(Index number, const Row& row) { append(encode(number, row)); }
void Journal::note_csv(const std::string& text) { append(std::string(kCsv) + digest(text)); }

void Journal::append(const std::string& line) {
  const std::string whole = line + '\n';
  for (std::string_view rest = whole; !path_.empty() && !rest.empty();) {
    const ssize_t written = write(file_.descriptor, rest.data(), rest.size());
    if (written < 0) fail();
    rest.remove_prefix(written);
  }
}

void Journal::fail() const {
  refuse("cannot write {}: {}; the points so far are kept, and the same command resumes", path_,
         std::generic_category().message(errno));
}

}  // namespace cubesim::sweep
