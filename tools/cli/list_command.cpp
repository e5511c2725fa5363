#include <fmt/format.h>

#include "cubesim/sim/api/kernel.h"
#include "cubesim/sim/support/text.h"
#include "cubesim/tools/cli/commands.h"

namespace cubesim::cli {
namespace {

void list_kernels() {
  for (const KernelInfo& kernel : registered_kernels())
    fmt::print("  {:<19}{}\n", kernel.name, kernel.summary);
}

void list_chips() {
  for (const std::string& name : stock_chip_names()) {
    const Chip chip = load_chip(name);
    fmt::print(
        "  {:<10}{} cube cores at {} MHz, {:.0f} fp16 TFLOPS, {} of L2, {} of HBM at {} GB/s{}\n",
        name, chip.cube_cores, chip.clock_mhz,
        chip.peak_flops_per_cycle(DType::fp16) * chip.clock_mhz * 1e-6, format_bytes(chip.l2.bytes),
        format_bytes(chip.hbm.bytes), chip.hbm.gb_per_s, name == kDefaultChip ? " (default)" : "");
  }
}

}  // namespace

int list_command(const Arguments& arguments) {
  if (arguments.size() > 1) refuse("list takes one word, kernels or chips");
  if (arguments.empty()) {
    fmt::print("kernels\n");
    list_kernels();
    fmt::print("chips\n");
    list_chips();
  } else if (find_name("list", arguments[0], {"kernels", "chips"}) == 0) {
    list_kernels();
  } else {
    list_chips();
  }
  return 0;
}

}  // namespace cubesim::cli
