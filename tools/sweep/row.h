#pragma once

#include "cubesim/tools/sweep/study.h"

namespace cubesim::sweep {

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
