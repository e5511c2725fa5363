#include "cubesim/sim/config/parameter.h"

#include <fmt/format.h>

#include "cubesim/sim/support/text.h"

namespace cubesim {
namespace {

template <class T>
struct Codec {
  std::string_view syntax;
  T (*parse)(std::string_view);
};

template <class T>
constexpr Codec<T> kCodec{};
template <>
constexpr Codec<Index> kCodec<Index>{"N", parse_integer};
template <>
constexpr Codec<double> kCodec<double>{"X", parse_real};
template <>
constexpr Codec<bool> kCodec<bool>{"BOOL", parse_boolean};
template <>
constexpr Codec<std::string> kCodec<std::string>{
    "TEXT", [](std::string_view text) { return std::string(text); }};
template <>
constexpr Codec<DType> kCodec<DType>{"DTYPE", parse_dtype};
template <>
constexpr Codec<Format> kCodec<Format>{"DTYPE:LAYOUT", parse_format};
template <>
constexpr Codec<TileOrder> kCodec<TileOrder>{"ORDER", parse_tile_order};

}  // namespace

std::string to_string(const ParamValue& value) {
  return std::visit([](const auto& held) { return fmt::to_string(held); }, value);
}

Parameter::Parameter(Parameters& owner, std::string name, std::string help)
    : name_(std::move(name)), help_(std::move(help)) {
  for (const Parameter* other : owner.parameters_) {
    if (canonical_key(other->name_) == canonical_key(name_)) {
      refuse("the kernel declares the parameter '{}' twice", name_);
    }
  }
  owner.parameters_.push_back(this);
}

std::vector<std::pair<std::string, ParamValue>> Parameters::values() const {
  std::vector<std::pair<std::string, ParamValue>> values;
  for (const Parameter* parameter : parameters_) {
    if (auto value = parameter->report()) values.emplace_back(parameter->name(), std::move(*value));
  }
  return values;
}

bool Parameters::has(std::string_view name) const {
  return std::ranges::count(parameters_, canonical_key(name), [](const Parameter* parameter) {
           return canonical_key(parameter->name());
         }) > 0;
}

void Parameters::set(const Setting& setting) {
  std::vector<std::string> names;
  for (Parameter* parameter : parameters_) {
    if (canonical_key(parameter->name()) == canonical_key(setting.key)) {
      setting.blame([&] { parameter->parse(setting.value); });
      parameter->given_ = true;
      return;
    }
    names.push_back(parameter->name());
  }
  refuse("{}unknown parameter '{}'; {}", setting.prefix(), setting.key,
         suggest(setting.key, names));
}

template <class T>
std::string Param<T>::syntax() const {
  return std::string(kCodec<T>.syntax);
}

template <class T>
std::optional<ParamValue> Param<T>::report() const {
  if (!chosen_) return std::nullopt;
  if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    return value_;
  } else if constexpr (std::is_same_v<T, DType>) {
    return std::string(cubesim::name(value_));
  } else {
    return to_string(value_);
  }
}

template <class T>
void Param<T>::parse(std::string_view text) {
  const T value = kCodec<T>.parse(text);
  if constexpr (std::is_same_v<T, Index>) {
    if (value < limits_.min || value > limits_.max) {
      refuse("{} is out of range; it must be from {} to {}", value, limits_.min, limits_.max);
    }
  }
  value_ = value;
  chosen_ = true;
}

template class Param<Index>;
template class Param<double>;
template class Param<bool>;
template class Param<std::string>;
template class Param<DType>;
template class Param<Format>;
template class Param<TileOrder>;

WordParam::WordParam(Parameters& owner, std::string name, Index value,
                     std::vector<std::string> words, std::string help)
    : Param(owner, std::move(name), value, std::move(help)), words_(std::move(words)) {}

std::string WordParam::syntax() const { return fmt::to_string(fmt::join(words_, "|")); }
std::optional<ParamValue> WordParam::report() const { return words_.at(value_); }
void WordParam::parse(std::string_view text) { value_ = find_name("value", text, words_); }

}  // namespace cubesim
