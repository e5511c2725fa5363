#pragma once

#include <string>
#include <vector>

#include "cubesim/sim/api/kernel.h"
#include "cubesim/tools/runner/request.h"

namespace cubesim::sweep {

/// What one point sets: parameters of the kernel, `chip`, or profile values such as
/// `chip.l2.bytes`.
using Point = std::vector<Setting>;

/// What every point of a sweep shares.
struct Study {
  Study(KernelInfo kernel, const RunRequest& request);
  /// The run of one point. A final run has data, and writes the files that were asked for.
  void fill(RunRequest& request, const Point& point, bool is_final) const;
  /// The command that repeats a point.
  std::string command(const Point& point) const;

  KernelInfo kernel;
  std::string subject;  // as `cubesim run` takes it
  std::vector<Setting> params, options, chip_overrides, inputs, outputs;
  std::map<std::string, ArrayView> arrays;
};

/// What came of one point.
struct Row {
  enum class Status { ok, invalid, fault, crashed };

  std::vector<std::pair<std::string, std::string>> values;  // the chip's, then the parameters
  Status status = Status::crashed;
  std::string reason;
  std::string problem;  // the tensors' dtypes and shapes
  Cycles cycles = 0;
  double time_us = 0;
  Index instructions = 0;
  std::string bound_by;
  std::vector<std::pair<std::string, double>> pipes;
  bool verified = false;
  std::string report;  // of a final run, as JSON

  std::string value(std::string_view key) const;
};

std::string_view name(Row::Status status);

struct Task {
  Index number = 0;
  Point point;
  bool is_final = false;
};

/// One line each, without the line break. A line that is not whole gives nothing.
std::string encode(const Task& task);
std::string encode(Index number, const Row& row);
Task decode_task(const std::string& line);
std::optional<std::pair<Index, Row>> decode_row(const std::string& line);

}  // namespace cubesim::sweep
