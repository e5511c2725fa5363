#pragma once

// For the library's own sources: nlohmann's header is heavy, and users need not have it.

#include <nlohmann/json.hpp>

#include "cubesim/sim/trace/report.h"

namespace cubesim {

using Json = nlohmann::ordered_json;

/// Bytes that are not UTF-8 become U+FFFD. An indent of -1 gives one line.
std::string dump(const Json& json, int indent);
inline std::string one_line(const Json& json) { return dump(json, -1); }

Json json_of(const ParamValue& value);
Json json_of(const Report& report);
/// A diagnostic comes back as one message, with its notes and its fix in it.
Report report_from(const Json& json);

}  // namespace cubesim
