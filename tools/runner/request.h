#pragma once

#include <map>
#include <string>
#include <vector>

#include "cubesim/sim/api/plan.h"
#include "cubesim/sim/config/parameter.h"
#include "cubesim/sim/config/yaml.h"

namespace cubesim {

/// How to run a kernel. Each of these is both a flag and a key of a run file.
struct RunOptions final : Parameters {
  enum class L2 { cold, warm };
  RunOptions() = default;
  /// Whether any of the trace's options is given.
  bool asks_for_trace() const {
    return trace.given() || trace_cores.given() || trace_window.given() || trace_no_source;
  }

  Param<std::string> chip{*this, "chip", std::string(kDefaultChip),
                          "a stock chip (see 'cubesim list chips') or a YAML file"};
  Param<Index> seed{*this, "seed", 1, "of the inputs that are not given", {0, INT64_MAX}};
  Choice<L2> l2{
      *this, "l2", L2::cold, {"cold", "warm"}, "warm: as if the same launch had just finished"};
  Param<bool> timing_only{*this, "timing_only", false,
                          "move no data; the cycles and the checks are the same"};
  Param<bool> no_verify{*this, "no_verify", false, "do not compare the outputs with the reference"};
  Param<bool> no_checks{*this, "no_checks", false, "do not look for races and unwritten reads"};
  Param<Index> threads{
      *this, "threads", kAuto, "host threads for the arithmetic (default: all)", {1, 1024}};
  Param<Index> max_instructions{
      *this,
      "max_instructions",
      kAuto,
      "stop a kernel that issues more (default: 50 million; 2 billion for stock kernels)",
      {1, kMaxInstructionLimit}};
  Param<std::string> trace{*this, "trace", kAuto,
                           "write a Chrome trace to this file (.json or .json.gz)"};
  Param<std::string> trace_cores{
      *this, "trace_cores", kAuto,
      "trace only these cores, as in 0-3,7; each stands for its two vector cores too"};
  Param<std::string> trace_window{*this, "trace_window", kAuto,
                                  "trace only FROM:TO, in microseconds; either may be left out"};
  Param<bool> trace_no_source{*this, "trace_no_source", false,
                              "leave the text of the kernel's files out of the trace"};
};

/// Before a key of the profile, in a flag or a sweep.
inline constexpr std::string_view kChipPrefix = "chip.";

/// One run, as flags and run files describe it.
struct RunRequest {
  /// An option, a value of the profile such as `chip.l2.bytes`, or else a parameter of the kernel.
  void set(const Setting& setting);
  /// Refuses an output that would replace the run file, the kernel, the profile or an input.
  void protect_from(const std::string& output) const;

  Setting kernel;  // a kernel's name or a .cpp file
  std::vector<Setting> params{};
  RunOptions options{};
  std::vector<Setting> inputs{};  // a tensor's name and its file; a later one replaces an earlier
  std::vector<Setting> outputs{};
  std::vector<Setting> chip_overrides{};      // values of the profile, such as `l2.bytes`
  std::map<std::string, ArrayView> arrays{};  // inputs in the caller's memory; they replace files
  std::string file{};                         // the run file, if there is one
};

/// Starts a request from a kernel's name, its .cpp file, or a run file.
void read_subject(const std::string& subject, RunRequest& request);

/// Adds what a run file says to `request`. Paths in it are relative to its folder.
void read_run_file(const std::string& path, RunRequest& request);
/// The same from a file that is already loaded, in which `others` are keys for the caller.
void read_run_keys(const YamlNode& file, const std::string& path, RunRequest& request,
                   const std::vector<std::string>& others);

bool is_run_file(std::string_view path);
bool is_kernel_source(std::string_view path);

}  // namespace cubesim
