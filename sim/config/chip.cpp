#include "cubesim/sim/config/chip.h"

#include <filesystem>
#include <optional>
#include <set>
#include <sstream>

#include "cubesim/sim/config/chip_fields.h"
#include "cubesim/sim/config/stock_chips.h"
#include "cubesim/sim/config/yaml.h"
#include "cubesim/sim/support/input_file.h"
#include "cubesim/sim/support/text.h"

namespace cubesim {
namespace {

std::string_view stem_of(const EmbeddedFile& file) {
  return file.name.substr(0, file.name.rfind('.'));
}

// They are most of a stock profile, and yaml-cpp would spend a tenth of a small run on them.
std::string without_comments(std::string_view profile) {
  std::string text;
  std::istringstream lines{std::string(profile)};
  for (std::string line; std::getline(lines, line);) {
    line = line.substr(0, line.find('#'));
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

constexpr int kMaxExtends = 16;

class ProfileReader {
 public:
  ProfileReader() : fields_(fields_of(chip_)), given_(fields_.size()) {
    keys_.reserve(fields_.size());
    for (const ChipField& field : fields_) keys_.push_back(field.key);
  }

  // Applies a profile on top of those that it extends.
  void read(const std::string& name_or_file, int depth) {
    const bool is_file = is_chip_file(name_or_file);
    if (is_file) files.push_back(name_or_file);
    const EmbeddedFile* stock =
        is_file ? nullptr : &stock_chips()[find_name("chip", name_or_file, stock_chip_names())];
    std::vector<Setting> settings =
        (is_file ? load_yaml(name_or_file)
                 : parse_yaml(without_comments(stock->text), name_or_file))
            .flatten();
    if (const auto base = take(settings, "extends")) {
      if (depth == kMaxExtends) {
        refuse("{}'extends' loops, or is nested more than {} deep", base->prefix(), kMaxExtends);
      }
      read(base->blame([&] { return locate_chip(base->value, name_or_file); }), depth + 1);
    }
    chip_.name = is_file ? std::filesystem::path(name_or_file).stem().string()
                         : std::string(stem_of(*stock));
    if (const auto name = take(settings, "name")) chip_.name = name->value;
    apply(settings);
  }

  void apply(const std::vector<Setting>& settings) {
    std::set<std::ptrdiff_t> seen;
    for (const Setting& setting : settings) {
      const auto position = std::ranges::find(keys_, lowercase(setting.key)) - keys_.begin();
      if (position == std::ssize(keys_)) refuse_unknown(setting);
      if (!seen.insert(position).second) {
        refuse("{}the key '{}' is given twice", setting.prefix(), setting.key);
      }
      setting.blame([&] { fields_[position].set(setting.value); });
      given_[position] = true;
    }
  }

  Chip finish(const std::string& source) {
    const auto missing = std::find(given_.begin(), given_.end(), false);
    if (missing != given_.end()) {
      refuse("{}: the key '{}' is missing; give it, or start from a stock chip with 'extends: {}'",
             source, keys_[missing - given_.begin()], kDefaultChip);
    }
    if (!chip_.mte.load2d_v2 && chip_.cube.l0a_layout != LayoutKind::zZ) {
      refuse("{}: cube.l0a_layout is zN, which needs mte.load2d_v2", source);
    }
    if (chip_.mte.load2d_v2 && chip_.cube.l0a_layout != LayoutKind::zN) {
      refuse("{}: mte.load2d_v2 writes zN, but cube.l0a_layout is zZ", source);
    }
    return chip_;
  }

  std::vector<std::string> files;  // that were read

 private:
  static std::optional<Setting> take(std::vector<Setting>& settings, std::string_view key) {
    const auto found =
        std::ranges::find(settings, key, [](const Setting& entry) { return lowercase(entry.key); });
    if (found == settings.end()) return std::nullopt;
    Setting setting = *found;
    settings.erase(found);
    return setting;
  }

  [[noreturn]] void refuse_unknown(const Setting& setting) const {
    // Offer the keys at the same level, or the whole list would bury the message.
    const std::string key = lowercase(setting.key);
    const std::string group = key + ".";
    std::set<std::string> nearby{"extends", "name"};
    for (const std::string& known : keys_) {
      const auto shared = std::ranges::mismatch(group, known).in2 - known.begin();
      nearby.insert(known.substr(0, known.find('.', shared)));
    }
    nearby.erase(key);
    const std::string hint = suggest(key, keys_);
    refuse("{}unknown key '{}'; {}", setting.prefix(), setting.key,
           hint.ends_with('?') ? hint : suggest(key, {nearby.begin(), nearby.end()}));
  }

  Chip chip_;
  std::vector<ChipField> fields_;
  std::vector<std::string> keys_;
  std::vector<bool> given_;
};

}  // namespace

void Chip::check_ranks(Index ranks) const {
  if (ranks >= 1 && ranks <= link.max_ranks) return;
  refuse("ranks is {}, but the links of {} join 1 to {} chips (link.max_ranks)", ranks, name,
         link.max_ranks);
}

double Chip::k_per_cycle(DType dtype, bool hf32) const {
  switch (dtype) {
    case DType::fp16: return cube.k_per_cycle.fp16;
    case DType::bf16: return cube.k_per_cycle.bf16;
    case DType::fp32: return hf32 ? cube.k_per_cycle.hf32 : cube.k_per_cycle.fp32;
    case DType::int8: return cube.k_per_cycle.int8;
    default: return 0;
  }
}

bool is_chip_file(const std::string& name_or_file) {
  return name_or_file.find_first_of("./") != std::string::npos;
}

std::vector<std::string> stock_chip_names() {
  std::vector<std::string> names;
  for (const EmbeddedFile& file : stock_chips()) names.emplace_back(stem_of(file));
  return names;
}

std::string locate_chip(const std::string& name_or_file, const std::string& written_in) {
  if (is_chip_file(name_or_file)) return InputFile(path_beside(written_in, name_or_file)).path();
  const std::vector<std::string> names = stock_chip_names();
  return names[find_name("chip", name_or_file, names)];
}

std::vector<std::string> files_of_chip(const std::string& name_or_file) {
  ProfileReader reader;
  reader.read(name_or_file, 0);
  return reader.files;
}

Chip load_chip(const std::string& name_or_file, const std::vector<Setting>& overrides) {
  ProfileReader reader;
  reader.read(name_or_file, 0);
  reader.apply(overrides);
  return reader.finish(name_or_file);
}

}  // namespace cubesim
