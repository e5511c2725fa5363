#include "cubesim/tools/cli/commands.h"
#include "cubesim/tools/cli/progress_line.h"
#include "cubesim/tools/cli/run_flags.h"

namespace cubesim::cli {
namespace {

constexpr std::string_view kUsage =
    "usage: cubesim run KERNEL|RUN.yaml|KERNEL.cpp [--PARAMETER VALUE]... [OPTION]...";

int print_report(const Report& report, bool as_json) {
  fmt::print(stderr, "{}", describe_faults(report));
  if (as_json) {
    fmt::print("{}\n", to_json(report));
  } else if (report.status() != Report::Status::invalid) {
    fmt::print("{}", to_text(report));
  }
  return static_cast<int>(report.status());
}

// Fills in `report` as it goes, so that a refusal still names the kernel and the chip.
void run_or_help(const Arguments& arguments, std::optional<Report>& report) {
  const bool wants_help = has_flag(arguments, "--help");
  const std::optional<std::string> subject = find_subject(arguments);
  if (!subject && !wants_help)
    refuse("name a kernel to run; 'cubesim list' shows them\n{}", kUsage);
  if (!subject) {
    report.reset();
    return fmt::print("{}\n{}", kUsage, describe_flags(nullptr));
  }
  RunRequest request;
  read_subject(*subject, request);
  report->kernel = request.kernel.value;
  const KernelInfo kernel = resolve_kernel(request.kernel);
  if (wants_help) {
    report.reset();
    return fmt::print("{}\n\n{}: {}\n{}", kUsage, kernel.name, kernel.summary,
                      describe_flags(kernel.create().get()));
  }
  apply_flags(arguments, *kernel.create(), request);
  report->chip = request.options.chip;
  ProgressLine line;
  // Never destroyed: the exit frees a large chip sooner than its destructors would.
  static Runner& runner = *new Runner;
  report = runner.run(kernel, request, [&](const RunProgress& progress) { line.show(progress); });
}

}  // namespace

int run_command(const Arguments& arguments) {
  std::optional<Report> report = Report{};
  try {
    run_or_help(arguments, report);
  } catch (const RequestError& error) {
    if (!report) throw;
    report->diagnostics.emplace_back(Diagnostic::Kind::invalid, error.what());
  }
  return report ? print_report(*report, has_flag(arguments, "--json")) : 0;
}

}  // namespace cubesim::cli
