#include <algorithm>
#include <filesystem>

#include "cubesim/sim/support/embedded.h"
#include "cubesim/sim/support/error.h"
#include "cubesim/sim/support/output_file.h"
#include "cubesim/tools/cli/commands.h"

namespace cubesim {
EmbeddedFiles templates();
}

namespace cubesim::cli {

int new_command(const Arguments& arguments) {
  if (arguments.size() != 1) refuse("usage: cubesim new NAME");
  const std::filesystem::path path =
      arguments[0].ends_with(".cpp") ? arguments[0] : arguments[0] + ".cpp";
  const std::string name = path.stem();
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
  };
  if (name.starts_with('-') || !std::ranges::all_of(name, is_allowed)) {
    refuse("'{}' cannot name a kernel; use letters, digits, '_' and '-'", arguments[0]);
  }
  if (std::filesystem::exists(path)) refuse("{} already exists", path.string());

  std::string source(find_file(templates(), "new_kernel.cpp.in").value());
  constexpr std::string_view kPlaceholder = "@name@";
  for (std::size_t at = source.find(kPlaceholder); at != std::string::npos;
       at = source.find(kPlaceholder, at)) {
    source.replace(at, kPlaceholder.size(), name);
  }
  OutputFile file(path);
  file.write(source);
  file.commit();
  fmt::print("wrote {0}; run it with: cubesim run {0}\n", path.string());
  return 0;
}

}  // namespace cubesim::cli
