#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cubesim/sim/check/diagnostic.h"
#include "cubesim/sim/config/parameter.h"

namespace cubesim {

/// What one launch came to. Nothing in it depends on the host.
struct Report {
  static constexpr int kFormat = 1;
  /// The values are the command's exit statuses.
  enum class Status { ok = 0, fault = 1, invalid = 2 };
  struct PipeUse {
    std::string name;
    double busy_ratio;      // mean busy time over mean core time
    double occupied_ratio;  // the same without latency: while it could start nothing else
  };
  struct BufferUse {
    Space buffer;
    Index used_bytes;  // up to the highest byte that any core touched
    Index capacity_bytes;
  };

  Status status() const;
  bool ok() const { return diagnostics.empty(); }
  /// The busiest pipe. Among those that are about as busy, it is the one with the least room left,
  /// since a copy pipe also counts as busy while it only waits for data.
  std::string bound_by() const;
  double busy_ratio(std::string_view pipe) const;

  std::string kernel;
  std::string chip;
  Index ranks = 1;  // chips; counts are summed over them, and ratios are means
  std::vector<std::pair<std::string, ParamValue>> params;
  std::string tile_text;
  std::string problem;    // the tensors' names, dtypes and shapes
  bool finished = false;  // every core ran to its end, even if faults were found
  std::optional<bool> verified;
  Cycles cycles = 0;  // launch included
  double time_us = 0;
  Index instructions = 0;
  double tflops = 0;
  double peak_tflops = 0;
  std::vector<PipeUse> pipes;
  std::vector<BufferUse> buffers;
  Index gm_bytes = 0;  // that cores read and wrote
  Index hbm_bytes = 0;
  Index link_bytes = 0;  // between chips
  double hbm_utilisation = 0;
  double l2_hit_ratio = 0;  // of the lines that were read
  std::vector<Diagnostic> diagnostics;
};

/// As reports name it. In a launch that has cube cores, the vector cores' pipes are set apart.
std::string pipe_name(Pipe pipe, CoreKind core, bool has_cube_cores);

std::string_view name(Report::Status status);
std::string to_json(const Report& report);
std::string describe_traffic(const Report& report);
/// The first diagnostics, as a compiler would print them.
std::string describe_faults(const Report& report);
/// The report for a terminal, without its diagnostics.
std::string to_text(const Report& report);

}  // namespace cubesim
