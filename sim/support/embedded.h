#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string_view>

namespace cubesim {

/// A file that cubesim_embed() (cmake/embed.cmake) has built into the program.
struct EmbeddedFile {
  std::string_view name;
  std::string_view text;
};
using EmbeddedFiles = std::span<const EmbeddedFile>;

inline std::optional<std::string_view> find_file(EmbeddedFiles files, std::string_view name) {
  const auto file = std::ranges::find(files, name, &EmbeddedFile::name);
  return file == files.end() ? std::nullopt : std::optional(file->text);
}

}  // namespace cubesim
