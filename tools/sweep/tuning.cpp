#include "cubesim/tools/sweep/tuning.h"

#include <filesystem>

#include "cubesim/sim/support/output_file.h"
#include "cubesim/sim/support/text.h"
#include "cubesim/tools/runner/run.h"

namespace cubesim::sweep {
namespace {

std::string csv_path(const std::string& path) {
  return lowercase(path).ends_with(".csv") ? path : path + ".csv";
}

// CATLASS's tuner has a default problem of its own.
RunRequest& with_default_shape(RunRequest& request) {
  for (const Setting& extent : {Setting{"m", "256"}, Setting{"n", "512"}, Setting{"k", "1024"}}) {
    const auto is_given = [&](const Setting& param) {
      return canonical_key(param.key) == extent.key;
    };
    if (request.inputs.empty() && request.arrays.empty() &&
        std::ranges::none_of(request.params, is_given))
      request.params.push_back(extent);
  }
  return request;
}

catlass::Candidates basic_candidates(const Study& study, const RunRequest& request,
                                     const std::string& filter) {
  const auto kernel = study.kernel.create();
  const Chip chip = load_chip(request.options.chip, request.chip_overrides);
  const Plan plan = plan_kernel(*kernel, chip, request);
  const auto& operands = plan.operands();
  auto candidates = catlass::basic_space(
      chip, {operands[0].spec.format, operands[1].spec.format, operands[2].spec.format}, filter);
  if (candidates.points.empty())
    refuse("no candidate of the basic space is left for these operands{}",
           filter.empty() ? "" : " and --kernels");
  for (const Setting& param : request.params) {
    if (std::ranges::count(candidates.points[0], canonical_key(param.key), &Setting::key) > 0)
      refuse("{} is set by the basic space", param.key);
  }
  return candidates;
}

}  // namespace

Tuning::Tuning(const KernelInfo& kernel, RunRequest& request, const TuneOptions& options)
    : options_(options),
      is_matmul_(kernel.name == "matmul" && !is_kernel_source(request.kernel.value)),
      study_(kernel, is_matmul_ ? with_default_shape(request) : request) {
  if (request.options.trace.given()) request.protect_from(request.options.trace);
  if (options.output.given()) {
    const std::string csv = csv_path(options.output);
    request.protect_from(csv);
    if (request.options.trace.given() && resolved_path(csv) == resolved_path(request.options.trace))
      refuse("the trace and the CSV are both {}", csv);
  }
  if (*options.space == TuneOptions::Space::basic) {
    if (!is_matmul_) refuse("the basic space is for matmul");
    candidates_ = basic_candidates(study_, request, options.kernels);
  } else {
    if (options.kernels.given()) refuse("--kernels needs --space basic");
    space_.emplace(study_);
  }
}

Results Tuning::run(const OnProgress& on_progress, const OnWait& on_wait) const {
  std::optional<OutputFile> csv;
  if (options_.output.given()) {
    const std::filesystem::path path = csv_path(options_.output);
    std::error_code told_when_opened;
    std::filesystem::create_directories(path.parent_path(), told_when_opened);
    csv.emplace(path);
  }
  WorkerPool pool(study_, count_jobs(options_.jobs), on_wait);
  Results results(
      space_ ? search(*space_, *options_.space == TuneOptions::Space::full, pool, on_progress)
             : run_all(candidates_.points, pool, on_progress),
      pool);
  if (csv) {
    csv->write(is_matmul_ ? catlass::csv(results, options_.device) : results.csv());
    csv->commit();
  }
  return results;
}

std::string Tuning::coverage(const Results& results) const {
  if (space_)
    return fmt::format("ran {} of the {:.0f} points in the space", results.entries().size(),
                       space_->size());
  return fmt::format("{} candidates; {} more break a rule of the cube tile",
                     candidates_.points.size(), candidates_.dropped);
}

std::string Tuning::summary(const Results& results) const {
  if (!space_) return catlass::listing(results, options_.device);
  std::vector<std::string> columns;
  for (const Plan::Tunable& axis : space_->axes) columns.push_back(axis.name);
  return results.summary(study_, columns);
}

}  // namespace cubesim::sweep
