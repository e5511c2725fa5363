#include "cubesim/tools/sweep/study.h"

#include "cubesim/sim/support/text.h"

namespace cubesim::sweep {
namespace {

// A flag replaces what a run file says.
template <class NameOf>
std::vector<Setting> last_of_each(const std::vector<Setting>& settings, NameOf name_of) {
  std::vector<Setting> kept;
  for (const Setting& setting : settings) {
    std::erase_if(
        kept, [&](const Setting& earlier) { return name_of(earlier.key) == name_of(setting.key); });
    kept.push_back(setting);
  }
  return kept;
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
      params(last_of_each(request.params, canonical_key)),
      chip_overrides(request.chip_overrides),
      inputs(last_of_each(request.inputs, std::identity{})),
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

}  // namespace cubesim::sweep
