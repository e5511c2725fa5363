#pragma once

#include <string_view>

namespace cubesim {

/// As in "0.1.0+1f3a9c2e": the release, and a digest of the source that results depend on.
std::string_view full_version();

}  // namespace cubesim
