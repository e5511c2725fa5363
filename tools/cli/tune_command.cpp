#include <filesystem>

#include "cubesim/sim/support/output_file.h"
#include "cubesim/sim/support/parallel.h"
#include "cubesim/sim/support/text.h"
#include "cubesim/tools/cli/progress_line.h"
#include "cubesim/tools/cli/run_flags.h"
#include "cubesim/tools/sweep/catlass.h"
#include "cubesim/tools/sweep/search.h"

namespace cubesim::cli {
namespace {

constexpr std::string_view kUsage =
    "usage: cubesim tune KERNEL|KERNEL.cpp [--PARAMETER VALUE]... [OPTION]...";

struct TuneFlags final : Parameters {
  enum class Space { search, full, basic };
  TuneFlags() = default;
  Choice<Space> space{*this,
                      "space",
                      Space::search,
                      {"search", "full", "basic"},
                      "search the kernel's values; run all of them; or run CATLASS's basic space"};
  Param<std::string> output{*this, "output", kAuto, "a CSV of the points that were run"};
  Param<Index> jobs{
      *this, "jobs", kAuto, "worker processes (default: one for each processor)", {1, 1024}};
  Param<std::string> kernels{*this, "kernels", kAuto,
                             "basic space: keep the candidates whose description has this text"};
  Param<Index> device{*this, "device", 0, "repeated in matmul's CSV", {0, 0xFFFF'FFFF}};
  Param<Index> group_count{*this,
                           "group_count",
                           128,
                           "of grouped matmuls, of which the basic space has none",
                           {1, 65535}};
};

std::string csv_path(std::string path) {
  if (!lowercase(path).ends_with(".csv")) path += ".csv";
  std::error_code told_when_opened;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), told_when_opened);
  return path;
}

// CATLASS's tuner has a default problem of its own.
void add_default_shape(RunRequest& request) {
  for (const Setting& extent : {Setting{"m", "256"}, Setting{"n", "512"}, Setting{"k", "1024"}}) {
    const auto is_given = [&](const Setting& param) {
      return canonical_key(param.key) == extent.key;
    };
    if (request.inputs.empty() && std::ranges::none_of(request.params, is_given))
      request.params.push_back(extent);
  }
}

std::vector<sweep::Point> basic_points(const sweep::Study& study, const RunRequest& request,
                                       const std::string& filter) {
  const auto kernel = study.kernel.create();
  const Chip chip = load_chip(request.options.chip, request.chip_overrides);
  const Plan plan = plan_kernel(*kernel, chip, request);
  const auto& operands = plan.operands();
  const auto candidates = sweep::catlass::basic_space(
      chip, {operands[0].spec.format, operands[1].spec.format, operands[2].spec.format}, filter);
  if (candidates.points.empty())
    refuse("no candidate of the basic space is left for these operands{}",
           filter.empty() ? "" : " and --kernels");
  for (const Setting& param : request.params) {
    if (std::ranges::count(candidates.points[0], canonical_key(param.key), &Setting::key) > 0)
      refuse("{} is set by the basic space", param.key);
  }
  fmt::print(stderr, "{} candidates; {} more break a rule of the cube tile\n",
             candidates.points.size(), candidates.dropped);
  return candidates.points;
}

}  // namespace

int tune_command(const Arguments& arguments) {
  TuneFlags flags;
  RunRequest request{{"kernel", find_subject(arguments, &flags).value_or("matmul")}};
  if (is_run_file(request.kernel.value)) read_run_file(std::string(request.kernel.value), request);
  const KernelInfo kernel = resolve_kernel(request.kernel);
  if (has_flag(arguments, "--help")) {
    fmt::print("{}\n{}", kUsage, describe_flags(kernel.create().get(), &flags));
    return 0;
  }
  apply_flags(arguments, *kernel.create(), request, &flags);
  const bool is_matmul = kernel.name == "matmul" && !is_kernel_source(request.kernel.value);
  const bool is_basic = *flags.space == TuneFlags::Space::basic;
  if (is_basic && !is_matmul) refuse("the basic space is for matmul");
  if (flags.kernels.given() && !is_basic) refuse("--kernels needs --space basic");
  if (is_matmul) add_default_shape(request);
  flags.jobs.default_to(host_threads());
  const sweep::Study study(kernel, request);
  std::optional<sweep::SearchSpace> space;
  if (!is_basic) space.emplace(study);
  const std::vector<sweep::Point> candidates =
      is_basic ? basic_points(study, request, flags.kernels) : std::vector<sweep::Point>{};
  std::optional<OutputFile> csv;
  if (flags.output.given()) csv.emplace(csv_path(flags.output));

  const sweep::Results results = [&] {
    ProgressLine line;
    const auto show = [&](Index done, Index total) { line.show(done, total); };
    sweep::WorkerPool pool(study, static_cast<int>(flags.jobs));
    return sweep::Results(space ? search(*space, *flags.space == TuneFlags::Space::full, pool, show)
                                : run_all(candidates, pool, show),
                          pool);
  }();
  if (space)
    fmt::print(stderr, "ran {} of the {:.0f} points in the space\n", results.entries().size(),
               space->size());
  if (csv) {
    csv->write(is_matmul ? sweep::catlass::csv(results, flags.device) : results.csv());
    csv->commit();
  }
  if (results.exit_status() != 0) {
    fmt::print(stderr, "error: {}\n", results.failure());
  } else if (has_flag(arguments, "--json")) {
    fmt::print("{}\n", results.problems().front().winner.value().report);
  } else if (space) {
    std::vector<std::string> columns;
    for (const Plan::Tunable& axis : space->axes) columns.push_back(axis.name);
    fmt::print("{}", results.summary(study, columns));
  } else {
    fmt::print("{}", sweep::catlass::listing(results, flags.device));
  }
  return results.exit_status();
}

}  // namespace cubesim::cli
