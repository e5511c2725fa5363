// cubesim._core. Arrays cross by their interface and by buffers, so any version of NumPy will do.

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "cubesim/sim/data/npy_header.h"
#include "cubesim/sim/trace/diff.h"
#include "cubesim/tools/python/outcome.h"
#include "cubesim/tools/runner/run.h"
#include "cubesim/tools/runner/version.h"
#include "cubesim/tools/sweep/cluster.h"
#include "cubesim/tools/sweep/tuning.h"
#include "cubesim/tools/viewer/viewer.h"

namespace cubesim::python {
namespace {

namespace py = pybind11;
using Pairs = std::vector<std::pair<std::string, std::string>>;
using WithoutGil = py::call_guard<py::gil_scoped_release>;

// Lets Python's signal handlers run. Taking the GIL can be slow, so it is done rarely.
OnWait handle_signals() {
  return [last = std::chrono::steady_clock::now()]() mutable {
    if (std::chrono::steady_clock::now() - last < kWaitInterval) return;
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    last = std::chrono::steady_clock::now();
  };
}

// A kernel's own text need not be UTF-8.
py::str as_text(const std::string& bytes) {
  return py::bytes(bytes).attr("decode")("utf-8", "replace");
}

ArrayView view_of(const py::handle& array) {
  const py::object face = array.attr("__array_interface__");
  ArrayView view(PyLong_AsVoidPtr(py::tuple(face["data"])[0].ptr()),
                 parse_numpy_dtype(face["typestr"].cast<std::string>()),
                 face["shape"].cast<Extents>());
  view.strides = array.attr("strides").cast<Extents>();
  return view;
}

// `own` takes the settings that are its.
void fill(RunRequest& request, const std::string& subject, const Pairs& settings,
          const py::dict& inputs, Parameters* own = nullptr) {
  read_subject(subject, request);
  for (const auto& [key, value] : settings)
    own != nullptr && own->has(key) ? own->set({key, value}) : request.set({key, value});
  for (const auto& input : inputs) {
    const auto name = input.first.cast<std::string>();
    if (py::isinstance<py::bytes>(input.second)) {
      request.inputs.push_back({name, input.second.cast<std::string>()});
    } else {
      request.arrays.emplace(name, Setting{fmt::format("input '{}'", name)}.blame(
                                       [&] { return view_of(input.second); }));
    }
  }
}

py::tuple run_kernel(const std::string& subject, const Pairs& settings, const py::dict& inputs) {
  RunRequest request;
  fill(request, subject, settings, inputs);
  Outcome outcome = [&] {
    const py::gil_scoped_release others_may_run;
    return run(request, handle_signals());
  }();
  py::dict outputs;
  for (auto& [name, tensor] : outcome.outputs) outputs[as_text(name)] = py::cast(std::move(tensor));
  return py::make_tuple(outcome.report, as_text(outcome.faults), outputs);
}

py::tuple tune(const std::string& subject, const Pairs& settings, const py::dict& inputs) {
  RunRequest request;
  sweep::TuneOptions options;
  fill(request, subject, settings, inputs, &options);
  const sweep::Results results = [&] {
    const py::gil_scoped_release others_may_run;
    return sweep::Tuning(resolve_kernel(request.kernel), request, options)
        .run([](Index, Index) {}, handle_signals());
  }();
  if (results.exit_status() == static_cast<int>(Report::Status::invalid))
    refuse("{}", results.failure());
  if (results.exit_status() != 0) return py::make_tuple("", as_text(results.failure()), "");
  return py::make_tuple(results.problems().front().winner.value().report, "",
                        as_text(results.csv()));
}

py::str run_sweep(const std::string& file, const Pairs& settings, int relay_socket) {
  std::optional<LineSocket> relay;
  if (relay_socket >= 0) relay.emplace(relay_socket);
  sweep::SweepOptions options;
  for (const auto& [key, value] : settings) options.set({key, value});
  const std::string csv = [&] {
    const py::gil_scoped_release others_may_run;
    return sweep::Sweep(file)
        .run(options, {.on_wait = handle_signals(), .relay = relay ? &*relay : nullptr})
        .csv();
  }();
  return as_text(csv);
}

template <std::string (*print)(const trace::Analysis&)>
std::string analyse(const std::string& file) {
  return print(trace::Analysis(trace::read(file)));
}

std::string diff(const std::string& before, const std::string& after) {
  const std::array traces{trace::read(before), trace::read(after)};
  return trace::diff_json({trace::Analysis(traces[0]), trace::Analysis(traces[1])});
}

Pairs kernels() {
  Pairs all;
  for (const KernelInfo& kernel : registered_kernels())
    all.emplace_back(kernel.name, kernel.summary);
  return all;
}

auto parameters(const std::string& subject) {
  const auto kernel = resolve_kernel({"kernel", subject}).create();
  std::vector<std::tuple<std::string, std::optional<ParamValue>, std::string>> all;
  for (const Parameter* each : kernel->parameters())
    all.emplace_back(each->name(), each->report(), each->help());
  return all;
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  py::register_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const RequestError& error) {
      const py::object refusal = py::module_::import("cubesim._errors").attr("RequestError");
      PyErr_SetObject(refusal.ptr(), refusal(as_text(error.what())).ptr());
    }
  });
  py::class_<Tensor>(module, "Tensor", py::buffer_protocol())
      .def_buffer([](Tensor& tensor) {
        return py::buffer_info(reinterpret_cast<std::uint8_t*>(tensor.data()), tensor.bytes());
      })
      .def_property_readonly("dtype",
                             [](const Tensor& tensor) { return info(tensor.spec().dtype()).numpy; })
      .def_property_readonly("shape", [](const Tensor& tensor) { return tensor.spec().shape; });
  module.attr("VERSION") = full_version();
  module.def("run", run_kernel)
      .def("tune", tune)
      .def("sweep", run_sweep)
      .def("run_batch", sweep::run_batch, WithoutGil())
      .def("summary", analyse<trace::summary_json>, WithoutGil())
      .def("stalls", analyse<trace::stalls_json>, WithoutGil())
      .def("critical_path", analyse<trace::critical_path_json>, WithoutGil())
      .def("diff", diff, WithoutGil())
      .def("view", viewer::write_trace_page, WithoutGil())
      .def("kernels", kernels)
      .def("parameters", parameters, WithoutGil())
      .def("chips", stock_chip_names);
}

}  // namespace cubesim::python
