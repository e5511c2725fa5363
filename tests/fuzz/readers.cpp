// Each reader gets the bytes as a file, and what it accepts is put to use.

#include "cubesim/sim/data/tensor_file.h"
#include "cubesim/sim/trace/diff.h"
#include "cubesim/tools/runner/run.h"
#include "cubesim/tools/sweep/sweep.h"
#include "cubesim/tools/viewer/viewer.h"
#include "fuzz/targets.h"

namespace cubesim::fuzz {
namespace {

void time_the_start(RunRequest& request) {
  request.options.set({"timing_only", "true"});
  request.options.set({"max_instructions", "2000"});
  Runner().run(find_kernel(request.kernel.value), request);
}

}  // namespace

void read_npy(std::string_view bytes) {
  const std::string path = scratch_file("x.npy", bytes);
  const ArrayInfo array = peek_tensor_file(path).value();
  for (const LayoutKind layout : {LayoutKind::row, LayoutKind::column, LayoutKind::zN}) {
    Tensor tensor({{array.dtype, layout}, array.shape});
    read_tensor_file(path, tensor);
  }
}

void read_run(std::string_view bytes) {
  RunRequest request;
  read_run_file(scratch_file("run.yaml", bytes), request);
  // It must not write where the fuzzer says.
  request.outputs.clear();
  if (request.options.trace.given()) request.options.set({"trace", scratch_file("t.json")});
  time_the_start(request);
}

void read_profile(std::string_view bytes) {
  const std::string path = scratch_file("chip.yaml", bytes);
  for (const char* kernel : {"matmul", "softmax"}) {
    RunRequest request{{"kernel", kernel}};
    request.options.set({"chip", path});
    time_the_start(request);
  }
}

void read_sweep(std::string_view bytes) {
  const std::string path = scratch_file("sweep.yaml", bytes);
  const sweep::Sweep file(path);
  sweep::Space space(load_yaml(path), path, file.study());
  for (const Index number : {Index{0}, space.size() / 2, space.size() - 1}) {
    if (space.keeps(number)) file.study().command(space[number]);
  }
}

void read_trace(std::string_view bytes) {
  const trace::Trace file = trace::read(scratch_file("t.json", bytes));
  const trace::Analysis analysis(file);
  for (const auto print : {trace::summary_json, trace::summary_text, trace::stalls_json,
                           trace::stalls_text, trace::critical_path_json, trace::critical_path_text,
                           trace::pipe_utilization_csv, viewer::trace_page})
    print(analysis);
  trace::diff_text({analysis, analysis});
}

}  // namespace cubesim::fuzz
