#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cubesim/sim/support/index.h"

namespace cubesim {

std::string lowercase(std::string_view text);
/// In lower case, with `_` for `-`, and without the dashes that start a flag.
std::string canonical_key(std::string_view name);
std::string_view trim(std::string_view text);
/// The trimmed pieces between separators.
std::vector<std::string_view> split(std::string_view text, char separator);

/// These throw a RequestError that quotes the text.
Index parse_integer(std::string_view text);
double parse_real(std::string_view text);
bool parse_boolean(std::string_view text);

/// "did you mean 'x'?" when one of `known` is near `name`, and otherwise a list of them.
std::string suggest(std::string_view name, const std::vector<std::string>& known);
/// The position of `name` in `known`, in any letter case. Refuses an unknown `what`.
int find_name(std::string_view what, std::string_view name, const std::vector<std::string>& known);

/// Sixteen hex digits that stand for the text. They tell a change, but not a forgery.
std::string digest(std::string_view text);

/// 1536 is "1.5 KiB".
std::string format_bytes(Index bytes);

}  // namespace cubesim
