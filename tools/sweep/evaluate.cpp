#include "cubesim/tools/sweep/evaluate.h"

#include "cubesim/sim/support/text.h"

namespace cubesim::sweep {
namespace {

void add_chip_values(Row& row, const RunRequest& request) {
  row.values.emplace_back("chip", request.options.chip);
  for (const Setting& value : request.chip_overrides)
    row.values.emplace_back(std::string(kChipPrefix) + value.key, value.value);
}

std::string reason_for(const Diagnostic& fault) {
  const std::string text = to_string(fault);
  return text.substr(0, text.find('\n'));
}

}  // namespace

Row blank_row(const Study& study, const Point& point) {
  RunRequest request;
  study.fill(request, point, false);
  Row row;
  add_chip_values(row, request);
  const auto kernel = study.kernel.create();
  for (const Parameter* parameter : kernel->parameters()) {
    const auto given =
        std::ranges::find(request.params, canonical_key(parameter->name()),
                          [](const Setting& setting) { return canonical_key(setting.key); });
    row.values.emplace_back(parameter->name(), given != request.params.end() ? given->value : "");
  }
  return row;
}

Row evaluate(Runner& runner, const Study& study, const Task& task,
             const std::function<void()>& on_progress) try {
  RunRequest request;
  study.fill(request, task.point, task.is_final);
  const Report report =
      runner.run(study.kernel, request, [&](const RunProgress& /*progress*/) { on_progress(); });

  Row row;
  if (report.params.empty()) {
    row = blank_row(study, task.point);
  } else {
    add_chip_values(row, request);
    for (const auto& [key, value] : report.params) row.values.emplace_back(key, to_string(value));
  }
  row.problem = report.problem;
  row.instructions = report.instructions;
  if (task.is_final) row.report = to_json(report);
  if (!report.ok()) {
    const bool crashed =
        std::ranges::count(report.diagnostics, Diagnostic::Kind::crash, &Diagnostic::kind) > 0;
    row.status = crashed ? Row::Status::crashed : Row::Status::fault;
    row.reason = reason_for(report.diagnostics.front());
    return row;
  }
  row.status = Row::Status::ok;
  row.cycles = report.cycles;
  row.time_us = report.time_us;
  row.bound_by = report.bound_by();
  row.verified = report.verified.value_or(false);
  for (const Report::PipeUse& pipe : report.pipes)
    row.pipes.emplace_back(pipe.name, pipe.busy_ratio);
  return row;
} catch (const RequestError& error) {
  Row row = blank_row(study, task.point);
  row.status = Row::Status::invalid;
  row.reason = error.what();
  return row;
}

}  // namespace cubesim::sweep
