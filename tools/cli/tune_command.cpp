#include "cubesim/tools/cli/progress_line.h"
#include "cubesim/tools/cli/run_flags.h"
#include "cubesim/tools/sweep/tuning.h"

namespace cubesim::cli {

int tune_command(const Arguments& arguments) {
  sweep::TuneOptions flags;
  RunRequest request;
  read_subject(find_subject(arguments, &flags).value_or("matmul"), request);
  const KernelInfo kernel = resolve_kernel(request.kernel);
  if (has_flag(arguments, "--help")) {
    fmt::print("usage: cubesim tune KERNEL|KERNEL.cpp [--PARAMETER VALUE]... [OPTION]...\n{}",
               describe_flags(kernel.create().get(), &flags));
    return 0;
  }
  apply_flags(arguments, *kernel.create(), request, &flags);
  const sweep::Tuning tuning(kernel, request, flags);
  const sweep::Results results = [&] {
    ProgressLine line;
    return tuning.run([&](Index done, Index total) { line.show(done, total); });
  }();
  fmt::print(stderr, "{}\n", tuning.coverage(results));
  if (results.exit_status() != 0) {
    fmt::print(stderr, "error: {}\n", results.failure());
  } else if (has_flag(arguments, "--json")) {
    fmt::print("{}\n", results.problems().front().winner.value().report);
  } else {
    fmt::print("{}", tuning.summary(results));
  }
  return results.exit_status();
}

}  // namespace cubesim::cli
