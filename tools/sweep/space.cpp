#include "cubesim/tools/sweep/space.h"

#include <cmath>

#include "cubesim/sim/config/chip_fields.h"
#include "cubesim/sim/support/text.h"

namespace cubesim::sweep {
namespace {

std::optional<double> as_number(const std::string& text) {
  try {
    return parse_real(text);
  } catch (const RequestError&) {
    const std::string word = lowercase(text);
    return word == "true"    ? std::optional(1.0)
           : word == "false" ? std::optional(0.0)
                             : std::nullopt;
  }
}

// Fifteen digits drop the error of adding a step such as 0.1, and keep every whole number whole.
std::string as_text(double number) { return fmt::format("{:.15g}", number == 0 ? 0 : number); }

// A formula must see the number that the point gets.
double as_written(double number) {
  return number == std::floor(number) ? number : as_number(as_text(number)).value_or(number);
}

// Where the two nearly cancel, their rounding errors are all that is left.
double sum_as_written(double a, double b) {
  const double scale = std::max(std::abs(a), std::abs(b));
  if (scale == 0 || a + b == std::floor(a + b)) return a + b;
  const double unit = std::pow(10.0, std::ceil(std::log10(scale)) - 14);
  return as_written(std::round((a + b) / unit) * unit);
}

const YamlNode* child(const YamlNode& map, std::string_view key) {
  const auto found = std::ranges::find(
      map.entries(), key, [](const YamlNode& entry) { return canonical_key(entry.key); });
  return found == map.entries().end() ? nullptr : &*found;
}

}  // namespace

Space::Space(const YamlNode& file, const std::string& path, const Study& study)
    : study_(study), kernel_(study.kernel.create()) {
  for (const Setting& param : study.params) {
    kernel_->set(param);
    claimed_[canonical_key(param.key)] = param.origin;
  }
  if (const YamlNode* chip = child(file, "chip")) claimed_["chip"] = chip->origin;
  for (const auto& [key, value] : kernel_->values()) {
    // Input files can change a default.
    if (!study.inputs.empty() && !claimed_.contains(canonical_key(key))) continue;
    if (const auto number = as_number(to_string(value))) variables_[canonical_key(key)] = *number;
  }

  const YamlNode* axes = child(file, "sweep");
  if (axes == nullptr || axes->entries().empty())
    refuse("{}: the key 'sweep' is missing or empty; 'cubesim run' runs a single point", path);
  double points = 1;
  for (const YamlNode& axis : axes->entries()) {
    add_axis(axis, path);
    points *= static_cast<double>(axes_.back().count);
  }
  if (points > kMaxPoints)
    refuse("{}the sweep has {:.0f} points, and the limit is {}", axes->prefix(), points,
           kMaxPoints);
  size_ = static_cast<Index>(points);

  if (const YamlNode* derive = child(file, "derive")) {
    // Or a formula could read what the point before left there.
    for (const YamlNode& entry : derive->entries()) {
      if (!claimed_.contains(canonical_key(entry.key))) variables_.erase(canonical_key(entry.key));
    }
    for (const YamlNode& entry : derive->entries()) {
      const std::string key = claim(entry);
      Expression formula = compile(entry.scalar());
      derived_.push_back({key, std::move(formula), &variables_[canonical_key(key)]});
    }
  }
  if (const YamlNode* where = child(file, "where")) {
    if (where->kind == YamlNode::Kind::scalar) conditions_.push_back(compile(*where));
    if (where->kind == YamlNode::Kind::map)
      refuse("{}where takes a list of expressions", where->prefix());
    for (const YamlNode& condition : where->children)
      conditions_.push_back(compile(condition.scalar()));
  }
}

// Returns the key as the kernel or the profile spells it.
std::string Space::claim(const Setting& entry) {
  std::vector<std::string> known{"chip"};
  for (const Parameter* parameter : kernel_->parameters()) known.push_back(parameter->name());
  const std::string key = canonical_key(entry.key);
  if (key.starts_with(kChipPrefix)) {
    Chip chip;
    known.clear();
    for (const ChipField& field : fields_of(chip))
      known.push_back(std::string(kChipPrefix) + field.key);
  }
  const auto found = std::ranges::find(known, key, canonical_key);
  if (found == known.end())
    refuse("{}unknown parameter '{}'; {}", entry.prefix(), entry.key, suggest(entry.key, known));
  const auto [first, is_new] = claimed_.try_emplace(key, entry.origin);
  if (!is_new)
    refuse("{}'{}' is given twice; the first is at {}", entry.prefix(), entry.key, first->second);
  description_ += "\n" + key;
  return *found;
}

// A number that is out of range makes an invalid point. A word that is misspelt is a slip.
void Space::check_value(const std::string& key, const Setting& value) const {
  if (as_number(value.value)) return;
  if (key.starts_with(kChipPrefix)) {
    load_chip(std::string(kDefaultChip),
              {{key.substr(kChipPrefix.size()), value.value, value.origin}});
  } else {
    study_.kernel.create()->set({key, value.value, value.origin});
  }
}

void Space::add_axis(const YamlNode& node, const std::string& path) {
  Axis axis{claim(node)};
  if (node.kind == YamlNode::Kind::map) {
    if (axis.key == "chip")
      refuse("{}chip takes a list of chips; name one of its values as in chip.l2.bytes",
             node.prefix());
    read_range(node, axis);
    description_ += fmt::format(" from {} by {}, {} times", axis.from, axis.step, axis.count);
  } else {
    for (const YamlNode& item :
         node.kind == YamlNode::Kind::list ? node.children : std::vector{node}) {
      Setting value = item.scalar();
      value.key = node.key;
      if (axis.key == "chip") {
        value.value = value.blame([&] { return locate_chip(value.value, path); });
      } else {
        check_value(axis.key, value);
      }
      axis.values.push_back(value.value);
      if (const auto number = as_number(value.value); number && axis.key != "chip")
        axis.numbers.push_back(*number);
      description_ += "\t" + value.value;
    }
    axis.count = std::ssize(axis.values);
    if (axis.count == 0) refuse("{}the list of {} is empty", node.prefix(), node.key);
  }
  variables_.erase(canonical_key(axis.key));
  if (axis.numbers.size() == axis.values.size())
    axis.variable = &variables_[canonical_key(axis.key)];
  axes_.push_back(std::move(axis));
}

void Space::read_range(const YamlNode& node, Axis& axis) {
  std::array<std::optional<double>, 3> ends{std::nullopt, std::nullopt, 1};
  for (const YamlNode& entry : node.entries()) {
    const int which = Setting{node.key, "", entry.origin}.blame([&] {
      return find_name("key", entry.key, {"from", "to", "step"});
    });
    ends.at(which) = entry.scalar().blame([&] { return parse_real(entry.value); });
  }
  const auto [from, to, step] = ends;
  if (!from || !to || !step)
    refuse("{}the range of {} needs 'from' and 'to'", node.prefix(), node.key);
  if (*step <= 0)
    refuse("{}the step of {} is {}, but must be above 0", node.prefix(), node.key, *step);
  if (*to < *from)
    refuse("{}the range of {} is backward: from {} to {}", node.prefix(), node.key, *from, *to);
  constexpr double kRoundingSlack = 1e-9;
  const double count = std::floor((*to - *from) / *step + kRoundingSlack) + 1;
  if (count > 1e18)
    refuse("{}the range of {} has {:.0f} points, and the limit is {}", node.prefix(), node.key,
           count, kMaxPoints);
  axis.from = *from;
  axis.step = *step;
  axis.count = static_cast<Index>(count);
}

Expression Space::compile(const Setting& formula) {
  description_ += "\t" + formula.value;
  return {formula, [&](const std::string& name) {
            const auto found = variables_.find(canonical_key(name));
            if (found != variables_.end()) return &found->second;
            if (kernel_->has(name)) {
              refuse(
                  "'{}' has no number here; give it one in params or sweep, or derive it earlier",
                  name);
            }
            std::vector<std::string> known;
            known.reserve(variables_.size());
            for (const auto& variable : variables_) known.push_back(variable.first);
            refuse("unknown name '{}'; {}", name, suggest(name, known));
          }};
}

void Space::move_to(Index number) {
  for (auto axis = axes_.rbegin(); axis != axes_.rend(); number /= axis++->count) {
    axis->at = number % axis->count;
    if (axis->variable == nullptr) continue;
    *axis->variable = axis->values.empty()
                          ? sum_as_written(axis->from, static_cast<double>(axis->at) * axis->step)
                          : axis->numbers[axis->at];
  }
  for (const Derived& derived : derived_) *derived.variable = as_written(derived.formula.value());
}

bool Space::keeps(Index number) {
  if (conditions_.empty()) return true;
  move_to(number);
  return std::ranges::all_of(
      conditions_, [](const Expression& condition) { return std::abs(condition.value()) > 0; });
}

Point Space::operator[](Index number) {
  move_to(number);
  Point point;
  point.reserve(axes_.size() + derived_.size());
  for (const Axis& axis : axes_)
    point.push_back(
        {axis.key, axis.values.empty() ? as_text(*axis.variable) : axis.values[axis.at]});
  for (const Derived& derived : derived_)
    point.push_back({derived.key, as_text(*derived.variable)});
  return point;
}

std::vector<std::string> Space::varying() const {
  std::vector<std::string> keys;
  keys.reserve(axes_.size() + derived_.size());
  for (const Axis& axis : axes_) keys.push_back(axis.key);
  for (const Derived& derived : derived_) keys.push_back(derived.key);
  return keys;
}

std::vector<std::string> Space::chips() const {
  const auto axis = std::ranges::find(axes_, "chip", &Axis::key);
  if (axis != axes_.end()) return axis->values;
  const auto option = std::ranges::find(study_.options, "chip", &Setting::key);
  return {option != study_.options.end() ? option->value : std::string(kDefaultChip)};
}

}  // namespace cubesim::sweep
