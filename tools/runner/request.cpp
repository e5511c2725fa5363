#include "cubesim/tools/runner/request.h"

#include "cubesim/sim/config/yaml.h"
#include "cubesim/sim/support/output_file.h"
#include "cubesim/sim/support/text.h"

namespace cubesim {
namespace {

bool has_extension(std::string_view path, std::initializer_list<std::string_view> extensions) {
  const std::string lower = lowercase(path);
  return std::ranges::any_of(
      extensions, [&](std::string_view extension) { return lower.ends_with(extension); });
}

void read_files(const YamlNode& node, const std::string& path, std::vector<Setting>& files) {
  for (const YamlNode& entry : node.entries()) {
    files.push_back(entry.scalar());
    files.back().value = path_beside(path, entry.value);
  }
}

void read_option(const YamlNode& node, const std::string& path, RunOptions& options,
                 std::vector<std::string> keys) {
  const std::string key = canonical_key(node.key);
  keys.insert(keys.end(), {"kernel", "params", "inputs", "outputs"});
  for (const Parameter* option : options.parameters()) keys.push_back(option->name());
  if (std::ranges::find(keys, key) == keys.end())
    refuse("{}unknown key '{}'; {}", node.prefix(), node.key, suggest(node.key, keys));
  Setting setting = node.scalar();
  if (key == "chip")
    setting.value = setting.blame([&] { return locate_chip(setting.value, path); });
  if (key == "trace") setting.value = path_beside(path, setting.value);
  options.set(setting);
}

}  // namespace

void RunRequest::set(const Setting& setting) {
  const std::string key = canonical_key(setting.key);
  if (key.starts_with(kChipPrefix)) {
    chip_overrides.push_back({key.substr(kChipPrefix.size()), setting.value});
  } else if (options.has(key)) {
    options.set(setting);
  } else {
    params.push_back(setting);
  }
}

void RunRequest::protect_from(const std::string& output) const {
  refuse_overwriting(output, file);
  if (is_kernel_source(kernel.value)) refuse_overwriting(output, kernel.value);
  for (const std::string& profile : files_of_chip(options.chip))
    refuse_overwriting(output, profile);
  for (const Setting& input : inputs) refuse_overwriting(output, input.value);
}

void read_subject(const std::string& subject, RunRequest& request) {
  request.kernel = {"kernel", subject};
  if (is_run_file(subject)) read_run_file(subject, request);
}

void read_run_file(const std::string& path, RunRequest& request) {
  const YamlNode file = load_yaml(path);
  for (const YamlNode& node : file.entries()) {
    if (canonical_key(node.key) == "sweep")
      refuse("{}this is a sweep file; run it with 'cubesim sweep'", node.prefix());
  }
  read_run_keys(file, path, request, {});
}

void read_run_keys(const YamlNode& file, const std::string& path, RunRequest& request,
                   const std::vector<std::string>& others) {
  request.kernel = {};
  request.file = path;
  for (const YamlNode& node : file.entries()) {
    const std::string key = canonical_key(node.key);
    if (key == "kernel") {
      request.kernel = node.scalar();
      if (is_kernel_source(node.value)) request.kernel.value = path_beside(path, node.value);
    } else if (key == "params") {
      for (const YamlNode& param : node.entries()) request.params.push_back(param.scalar());
    } else if (key == "inputs" || key == "outputs") {
      read_files(node, path, key == "inputs" ? request.inputs : request.outputs);
    } else if (std::ranges::find(others, key) == others.end()) {
      read_option(node, path, request.options, others);
    }
  }
  if (request.kernel.value.empty()) refuse("{}: the key 'kernel' is missing", path);
}

bool is_run_file(std::string_view path) { return has_extension(path, {".yaml", ".yml"}); }
bool is_kernel_source(std::string_view path) {
  return has_extension(path, {".cpp", ".cc", ".cxx"});
}

}  // namespace cubesim
