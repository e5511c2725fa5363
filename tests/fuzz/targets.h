#pragma once

// What tools/sanitize.sh fuzzes. A target takes any bytes. It may refuse them with a RequestError;
// any other exception, a crash or a hang is a bug.

#include <array>
#include <string>
#include <string_view>

namespace cubesim::fuzz {

struct Target {
  void operator()(std::string_view bytes) const;

  std::string_view name;
  void (*run)(std::string_view bytes);
};

void read_npy(std::string_view bytes);
void read_run(std::string_view bytes);
void read_profile(std::string_view bytes);
void read_sweep(std::string_view bytes);
void read_trace(std::string_view bytes);
void run_parameters(std::string_view bytes);
void run_instructions(std::string_view bytes);

inline constexpr std::array kTargets{
    Target{"npy", read_npy},
    Target{"run", read_run},
    Target{"profile", read_profile},
    Target{"sweep", read_sweep},
    Target{"trace", read_trace},
    Target{"parameters", run_parameters},
    Target{"instructions", run_instructions},
};

/// Writes a file in a folder of this process's own, and returns its path.
std::string scratch_file(const std::string& name, std::string_view bytes = {});

}  // namespace cubesim::fuzz
