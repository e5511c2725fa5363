#include "cubesim/sim/support/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <numeric>

#include "cubesim/sim/support/error.h"

namespace cubesim {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

template <class Number>
Number parse_number(std::string_view text, std::string_view expected) {
  std::string_view digits = trim(text);
  if (digits.starts_with('+') && !digits.starts_with("+-")) digits.remove_prefix(1);
  Number value{};
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  if (error == std::errc::result_out_of_range) refuse("'{}' is out of range", text);
  if (error != std::errc{} || end != digits.end() || !std::isfinite(value)) {
    refuse("'{}' is not {}", text, expected);
  }
  return value;
}

}  // namespace

std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return result;
}

std::string canonical_key(std::string_view name) {
  std::string key = lowercase(name.starts_with("--") ? name.substr(2) : name);
  std::ranges::replace(key, '-', '_');
  return key;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return "";
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (true) {
    const std::size_t end = text.find(separator);
    pieces.push_back(trim(text.substr(0, end)));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

Index parse_integer(std::string_view text) { return parse_number<Index>(text, "a whole number"); }
double parse_real(std::string_view text) { return parse_number<double>(text, "a number"); }

bool parse_boolean(std::string_view text) {
  const std::string word = lowercase(trim(text));
  if (word == "true" || word == "1" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "0" || word == "no" || word == "off") return false;
  refuse("'{}' is not true, false, 1 or 0", text);
}

std::string suggest(std::string_view name, const std::vector<std::string>& known) {
  if (known.empty()) return "there are none";
  const std::string typed = lowercase(name);
  const auto distance = [&](const std::string& candidate) {
    return edit_distance(typed, lowercase(candidate));
  };
  const std::string& nearest = *std::ranges::min_element(known, {}, distance);
  const std::size_t allowed = std::min(std::max<std::size_t>(2, name.size() / 3), name.size() - 1);
  if (distance(nearest) <= allowed) return fmt::format("did you mean '{}'?", nearest);
  return fmt::format("choose from {}", fmt::join(known, ", "));
}

int find_name(std::string_view what, std::string_view name, const std::vector<std::string>& known) {
  const auto found = std::ranges::find(known, lowercase(trim(name)), lowercase);
  if (found == known.end()) refuse("unknown {} '{}'; {}", what, name, suggest(name, known));
  return static_cast<int>(found - known.begin());
}

std::string digest(std::string_view text) {
  return fmt::format("{:016x}", std::hash<std::string_view>{}(text));
}

std::string format_bytes(Index bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB"};
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; value >= 1024 && unit + 1 < kUnits.size(); ++unit) value /= 1024;
  return fmt::format("{:.4g} {}", value, kUnits[unit]);
}

}  // namespace cubesim
