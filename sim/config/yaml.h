#pragma once

#include <string>
#include <vector>

#include "cubesim/sim/config/setting.h"

namespace cubesim {

/// A YAML value that remembers its key and its line.
struct YamlNode : Setting {
  enum class Kind { null, scalar, list, map };

  /// These refuse a node of another kind. An empty value counts as an empty map.
  const Setting& scalar() const;
  const std::vector<YamlNode>& entries() const;
  /// The scalars of nested maps, under keys such as `l2.bytes`.
  std::vector<Setting> flatten() const;

  Kind kind = Kind::null;
  std::vector<YamlNode> children;
};

/// The one document of a file. Refuses repeated keys, and files past 4 MiB, 32 levels or
/// 200,000 values (aliases expanded).
YamlNode load_yaml(const std::string& path);
YamlNode parse_yaml(const std::string& text, const std::string& source);

/// A path written in `file`, which is relative to that file's folder.
std::string path_beside(const std::string& file, const std::string& path);

}  // namespace cubesim
