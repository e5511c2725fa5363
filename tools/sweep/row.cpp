#include "cubesim/tools/sweep/row.h"

#include "cubesim/sim/trace/json_value.h"

namespace cubesim::sweep {

std::string Row::value(std::string_view key) const {
  const auto found =
      std::ranges::find_if(values, [&](const auto& entry) { return entry.first == key; });
  return found == values.end() ? "" : found->second;
}

std::string_view name(Row::Status status) {
  constexpr std::array<std::string_view, 4> kNames{"ok", "invalid", "fault", "crashed"};
  return kNames.at(static_cast<std::size_t>(status));
}

std::string encode(const Task& task) {
  Json point = Json::array();
  for (const Setting& setting : task.point) point.push_back({setting.key, setting.value});
  return one_line({task.number, point, task.is_final});
}

Task decode_task(const std::string& line) {
  const Json json = Json::parse(line);
  Task task{json.at(0), {}, json.at(2)};
  for (const Json& setting : json.at(1)) task.point.push_back({setting.at(0), setting.at(1)});
  return task;
}

std::string encode(Index number, const Row& row) {
  return one_line({number, row.values, row.status, row.reason, row.problem, row.cycles, row.time_us,
                   row.instructions, row.bound_by, row.pipes, row.verified, row.report});
}

std::optional<std::pair<Index, Row>> decode_row(const std::string& line) try {
  const Json json = Json::parse(line);
  return std::pair{json.at(0).get<Index>(),
                   Row{json.at(1), json.at(2), json.at(3), json.at(4), json.at(5), json.at(6),
                       json.at(7), json.at(8), json.at(9), json.at(10), json.at(11)}};
} catch (const Json::exception&) {
  return std::nullopt;
}

}  // namespace cubesim::sweep
