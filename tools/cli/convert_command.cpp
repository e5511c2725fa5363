#include "cubesim/tools/cli/run_flags.h"
#include "cubesim/tools/runner/conversion.h"

namespace cubesim::cli {
namespace {

constexpr std::string_view kUsage = "usage: cubesim convert IN OUT [OPTION]...";

}  // namespace

int convert_command(const Arguments& arguments) {
  ConvertOptions flags;
  if (has_flag(arguments, "--help")) {
    fmt::print(
        "{}\n\nIt reorders a matrix between .npy or .bin files. The layouts are row, column, zN,\n"
        "nZ, zZ, nN, padding_row_major and padding_column_major; the packed formats are k4m4 and "
        "kn4.\n\n{}",
        kUsage, describe_own_flags(flags));
    return 0;
  }
  const Arguments files = apply_own_flags(arguments, flags, 2);
  if (files.size() < 2) refuse("name the file to read and the file to write\n{}", kUsage);
  fmt::print("{} holds {}\n", files[1], convert_file(files[0], files[1], flags));
  return 0;
}

}  // namespace cubesim::cli
