#include "cubesim/tools/sweep/sweep.h"

#include <filesystem>

#include "cubesim/sim/config/chip_fields.h"
#include "cubesim/sim/support/input_file.h"
#include "cubesim/sim/support/output_file.h"
#include "cubesim/sim/support/text.h"
#include "cubesim/tools/runner/kernel_cache.h"
#include "cubesim/tools/runner/run.h"
#include "cubesim/tools/sweep/cluster.h"
#include "cubesim/tools/sweep/journal.h"

namespace cubesim::sweep {
namespace {

Study study_of(const YamlNode& file, const std::string& path) {
  RunRequest request;
  read_run_keys(file, path, request, {"sweep", "derive", "where"});
  if (!request.outputs.empty() || request.options.asks_for_trace()) {
    refuse(
        "{}: a sweep writes no outputs and no trace; it prints the command that does, for its best "
        "point",
        path);
  }
  return {resolve_kernel(request.kernel), request};
}

}  // namespace

Sweep::Sweep(const std::string& path, const YamlNode& file)
    : path_(path), study_(study_of(file, path)), space_(file, path, study_) {}

std::string Sweep::fingerprint() const {
  std::string all = library_stamp() + study_.subject + space_.description();
  if (is_kernel_source(study_.subject)) all += compile_kernel(study_.subject);
  for (const auto* settings : {&study_.params, &study_.options, &study_.inputs}) {
    for (const Setting& setting : *settings)
      all += fmt::format("\n{}={}", canonical_key(setting.key), setting.value);
  }
  for (const Setting& input : study_.inputs)
    all += input.blame([&] { return digest(read_whole_file(input.value)); });
  for (const std::string& name : space_.chips()) {
    Chip chip = load_chip(name);
    for (const ChipField& field : fields_of(chip)) {
      all += std::visit(
          [](const auto* value) { return fmt::format(" {}", static_cast<double>(*value)); },
          field.value);
    }
  }
  return digest(all);
}

void Sweep::protect_from(const std::string& output) const {
  RunRequest request{.kernel = {"kernel", study_.subject}, .inputs = study_.inputs, .file = path_};
  for (const std::string& chip : space_.chips()) {
    request.options.set({"chip", chip});
    request.protect_from(output);
  }
}

Results Sweep::run(const SweepOptions& options, const Hooks& hooks) {
  if (hooks.relay != nullptr && options.jobs.given())
    refuse("jobs is for this machine; on a cluster, each of its threads runs points");
  protect_from(options.output);
  OutputFile csv(options.output);
  Journal journal(options.output, {std::filesystem::weakly_canonical(path_), fingerprint()},
                  options.overwrite);
  if (options.no_verify) study_.options.push_back({"no_verify", "true"});
  std::map<Index, Row> rows = journal.take_rows();
  resumed_ = std::ssize(rows);
  Index total = 0;
  for (Index number = 0; number < space_.size(); ++number) total += space_.keeps(number) ? 1 : 0;
  if (total == 0) refuse("{}: 'where' keeps none of the {} points", path_, space_.size());
  if (total > Space::kMaxRuns) {
    refuse("{}: the sweep has {} points to run, and the limit is {}", path_, total,
           Space::kMaxRuns);
  }

  Index next = 0;
  const NextTask next_task = [&]() -> std::optional<Task> {
    while (next < space_.size() && (rows.contains(next) || !space_.keeps(next))) ++next;
    if (next == space_.size()) return std::nullopt;
    const Index number = next++;
    return Task{number, space_[number]};
  };
  const OnRow keep = [&](const Task& task, Row row) {
    journal.add(task.number, row);
    rows[task.number] = std::move(row);
    hooks.on_progress(std::ssize(rows) - resumed_, total - resumed_);
  };
  WorkerPool pool(study_, count_jobs(options.jobs), hooks.on_wait);
  if (hooks.relay != nullptr) {
    run_on_cluster(*hooks.relay, study_, space_.chips(), next_task, keep, hooks.on_wait);
  } else {
    pool.run(next_task, keep);
  }

  std::vector<Results::Entry> entries;
  entries.reserve(rows.size());
  for (auto& [number, row] : rows) entries.push_back({number, space_[number], std::move(row)});
  Results results(std::move(entries), pool);
  const std::string text = results.csv();
  journal.note_csv(text);
  csv.write(text);
  csv.commit();
  return results;
}

}  // namespace cubesim::sweep
