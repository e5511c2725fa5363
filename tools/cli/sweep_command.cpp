#include <fmt/format.h>

#include <filesystem>

#include "cubesim/sim/support/output_file.h"
#include "cubesim/sim/trace/json.h"
#include "cubesim/tools/cli/dask_relay.h"
#include "cubesim/tools/cli/progress_line.h"
#include "cubesim/tools/cli/run_flags.h"
#include "cubesim/tools/sweep/sweep.h"
#include "cubesim/tools/viewer/viewer.h"

namespace cubesim::cli {
namespace {

using Status = sweep::Row::Status;
constexpr std::string_view kUsage = "usage: cubesim sweep SWEEP.yaml [OPTION]...";

struct SweepFlags final : sweep::SweepOptions {
  SweepFlags() = default;
  Param<std::string> report{*this, "report", kAuto, "also write the results as an HTML page"};
  Param<std::string> scheduler{*this, "scheduler", kAuto,
                               "run the points on the Dask cluster at this address"};
  Param<bool> json{*this, "json", false, "print the counts and the winners' reports as JSON"};
};

std::string to_json(const sweep::Results& results, const std::string& output) {
  std::string text = fmt::format(R"({{"format": 1, "output": {}, "points": {})",
                                 json_string(output), results.entries().size());
  for (const Status status : {Status::ok, Status::invalid, Status::fault, Status::crashed}) {
    text += fmt::format(R"(, "{}": {})", name(status), results.count(status));
  }
  std::vector<std::string> reports;
  for (const sweep::Results::Problem& problem : results.problems()) {
    if (problem.winner) reports.push_back(problem.winner->report);
  }
  return text + fmt::format(",\n\"winners\": [{}]}}\n", fmt::join(reports, ", "));
}

}  // namespace

int sweep_command(const Arguments& arguments) {
  SweepFlags flags;
  if (has_flag(arguments, "--help")) {
    fmt::print("{}\n\n{}", kUsage, describe_own_flags(flags));
    return 0;
  }
  const Arguments files = apply_own_flags(arguments, flags);
  if (files.empty()) refuse("name a sweep file\n{}", kUsage);
  flags.output.default_to(std::filesystem::path(files[0]).stem().string() + ".csv");

  sweep::Sweep sweep(files[0]);
  std::optional<OutputFile> page;
  if (flags.report.given()) {
    sweep.protect_from(flags.report);
    page.emplace(flags.report);
    if (resolved_path(flags.report) == resolved_path(flags.output))
      refuse("the report and the CSV are both {}", *flags.report);
  }
  const sweep::Results results = [&] {
    std::optional<ChildProcess> relay;
    if (flags.scheduler.given())
      relay.emplace([&](LineSocket& parent) { become_dask_relay(flags.scheduler, parent); });
    ProgressLine line;
    return sweep.run(flags,
                     {.on_progress = [&](Index done, Index total) { line.show(done, total); },
                      .relay = relay ? &relay->socket : nullptr});
  }();
  if (page) {
    page->write(viewer::sweep_page(results, sweep.study(), sweep.space().varying()));
    page->commit();
  }
  if (sweep.resumed() > 0)
    fmt::print(stderr, "{} points were kept from an earlier run\n", sweep.resumed());
  if (flags.json) {
    fmt::print("{}", to_json(results, flags.output));
  } else {
    fmt::print("{}\nEvery point is in {}\n",
               results.summary(sweep.study(), sweep.space().varying()), *flags.output);
    if (page) fmt::print("The report is in {}\n", page->path());
  }
  if (results.exit_status() != 0) fmt::print(stderr, "error: {}\n", results.failure());
  return results.exit_status();
}

}  // namespace cubesim::cli
