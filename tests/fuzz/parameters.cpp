// A stock kernel must refuse its parameters, or else run with no diagnostic.

#include <fmt/format.h>

#include <cstdlib>

#include "cubesim/sim/config/chip_fields.h"
#include "cubesim/sim/support/text.h"
#include "cubesim/tools/runner/run.h"
#include "fuzz/choices.h"
#include "fuzz/targets.h"

namespace cubesim::fuzz {
namespace {

constexpr std::array kLayouts{
    "row", "column", "zN", "nZ", "zZ", "nN", "padding_row_major", "padding_column_major"};
constexpr std::array kOrders{"linear", "grid:2x3", "swizzle:2:0", "swizzle:3:1"};

std::string value_for(const Parameter& parameter, Choices& choose) {
  if (choose.below(32) == 31) return std::string(choose.text(choose.below(24)));
  const std::string syntax = parameter.syntax();
  if (syntax == "N") return std::to_string(choose.number());
  if (syntax == "X") return fmt::to_string(choose.real());
  if (syntax == "BOOL") return choose.flip() ? "true" : "false";
  if (syntax == "DTYPE") return std::string(choose.among(kDTypes).name);
  if (syntax.starts_with("DTYPE")) {
    const std::string_view dtype = choose.among(kDTypes).name;
    return fmt::format("{}:{}", dtype, choose.among(kLayouts));
  }
  if (syntax == "ORDER") return choose.among(kOrders);
  return std::string(choose.among(split(syntax, '|')));
}

void require_no_fault(const Report& report, const RunRequest& request) {
  for (const Diagnostic& fault : report.diagnostics) {
    if (fault.kind == Diagnostic::Kind::instruction_limit) continue;
    // Its `order` can ask for a race.
    if (fault.kind == Diagnostic::Kind::race && report.kernel == "stream") continue;
    // A profile can take away what a kernel needs.
    if (fault.kind == Diagnostic::Kind::illegal_instruction && !request.chip_overrides.empty())
      continue;
    throw std::logic_error(to_string(fault));
  }
}

bool is_small(const Report& report) {
  constexpr Index kMaxBytes = 1 << 20;
  return report.finished && report.gm_bytes < kMaxBytes && report.tflops * report.time_us < 20;
}

}  // namespace

void run_parameters(std::string_view bytes) {
  Choices choose(bytes);
  // By name, since the order of registration is the linker's.
  std::vector<KernelInfo> kernels = registered_kernels();
  std::ranges::sort(kernels, {}, &KernelInfo::name);
  const KernelInfo info = choose.among(kernels);
  const std::unique_ptr<Kernel> kernel = info.create();
  RunRequest request{{"kernel", info.name}};
  std::string command = "cubesim run " + info.name;
  const auto set = [&](const std::string& key, const std::string& value) {
    command += fmt::format(" --{} {}", key, value);
    request.set({key, value});
  };
  set("chip", choose.flip() ? "950" : "910b2");
  Chip any_chip;
  const std::vector<ChipField> fields = fields_of(any_chip);
  while (choose.any_left()) {
    if (choose.below(16) == 15) {
      const std::string key = "chip." + choose.among(fields).key;
      set(key, std::to_string(choose.number()));
    } else {
      const Parameter& parameter = *choose.among(kernel->parameters());
      set(parameter.name(), value_for(parameter, choose));
    }
  }
  if (std::getenv("CUBESIM_FUZZ_PRINT") != nullptr) fmt::print(stderr, "{}\n", command);

  static std::array<Runner, 4> runners;  // so that a stock chip is loaded once
  const auto run = [&](bool with_data) {
    request.set({"timing_only", with_data ? "false" : "true"});
    Report report = runners.at(2 * (*request.options.chip == "950") + with_data).run(info, request);
    require_no_fault(report, request);
    return report;
  };
  request.set({"max_instructions", "5000"});
  request.set({"threads", "1"});
  const Report timed = run(false);
  if (is_small(timed) && run(true).cycles != timed.cycles)
    throw std::logic_error("the cycles differ with data");
}

}  // namespace cubesim::fuzz
