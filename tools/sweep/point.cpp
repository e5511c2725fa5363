#include "cubesim/tools/sweep/point.h"

#include <nlohmann/json.hpp>

#include "cubesim/sim/support/text.h"

namespace cubesim::sweep {
namespace {

using Json = nlohmann::json;

std::string one_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+=:.,/").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char letter : word)
    quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

}  // namespace

Study::Study(KernelInfo kernel, const RunRequest& request)
    : kernel(std::move(kernel)),
      subject(request.kernel.value),
      params(request.params),
      chip_overrides(request.chip_overrides),
      inputs(request.inputs),
      outputs(request.outputs),
      arrays(request.arrays) {
  for (const Parameter* option : request.options.parameters()) {
    if (const auto value = option->report(); value && option->given())
      options.push_back({option->name(), to_string(*value)});
  }
}

void Study::fill(RunRequest& request, const Point& point, bool is_final) const {
  request.params = params;
  request.chip_overrides = chip_overrides;
  request.inputs = inputs;
  request.arrays = arrays;
  if (is_final) request.outputs = outputs;
  for (const Setting& option : options) {
    if (is_final || !option.key.starts_with("trace")) request.options.set(option);
  }
  if (!is_final || (request.options.no_verify && outputs.empty()))
    request.options.set({"timing_only", "true"});
  for (const Setting& setting : point) {
    if (setting.key == "chip") {
      request.options.set(setting);
    } else if (setting.key.starts_with(kChipPrefix)) {
      request.chip_overrides.push_back({setting.key.substr(kChipPrefix.size()), setting.value});
    } else {
      request.params.push_back(setting);
    }
  }
}

std::string Study::command(const Point& point) const {
  RunRequest request;
  fill(request, point, false);
  std::string text = "cubesim run " + shell_word(subject);
  const auto add = [&](const std::string& key, const std::string& value) {
    std::string flag = key.starts_with(kChipPrefix) ? key
                       : key.size() == 1            ? key
                                                    : canonical_key(key);
    if (!key.starts_with(kChipPrefix)) std::ranges::replace(flag, '_', '-');
    text += fmt::format(" {} {}", shell_word("--" + flag), shell_word(value));
  };
  add("chip", request.options.chip);
  for (const Setting& value : request.chip_overrides)
    add(std::string(kChipPrefix) + value.key, value.value);
  for (const Setting& param : request.params) add(param.key, param.value);
  for (const Setting& input : inputs) add("in", input.key + "=" + input.value);
  for (const Setting& option : options) {
    if (option.key == "l2" || option.key == "seed" || option.key == "max_instructions")
      add(option.key, option.value);
  }
  return text + " --trace best.json";
}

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
