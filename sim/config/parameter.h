#pragma once

#include <optional>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "cubesim/sim/config/setting.h"
#include "cubesim/sim/data/layout.h"
#include "cubesim/sim/data/tile_order.h"

namespace cubesim {

/// A parameter's value as reports show it.
using ParamValue = std::variant<Index, double, bool, std::string>;
std::string to_string(const ParamValue& value);

class Parameter;

/// The parameters of a kernel. Flags, help, YAML keys and reports all follow from this list.
class Parameters {
 public:
  Parameters() = default;
  Parameters(const Parameters&) = delete;
  Parameters& operator=(const Parameters&) = delete;

  const std::vector<Parameter*>& parameters() const { return parameters_; }
  /// Those that have a value, by name.
  std::vector<std::pair<std::string, ParamValue>> values() const;
  bool has(std::string_view name) const;
  /// Refuses an unknown name or a bad value. `l1-m` and `L1_M` both name `l1_m`.
  void set(const Setting& setting);

 protected:
  ~Parameters() = default;

 private:
  friend class Parameter;
  std::vector<Parameter*> parameters_;
};

class Parameter {
 public:
  Parameter(const Parameter&) = delete;
  Parameter& operator=(const Parameter&) = delete;

  const std::string& name() const { return name_; }
  const std::string& help() const { return help_; }
  /// Whether the user set it.
  bool given() const { return given_; }
  /// What to type, such as `N` or `none|scalar|vector`.
  virtual std::string syntax() const = 0;
  /// Empty while an automatic parameter has not been chosen.
  virtual std::optional<ParamValue> report() const = 0;

 protected:
  Parameter(Parameters& owner, std::string name, std::string help);
  ~Parameter() = default;
  virtual void parse(std::string_view text) = 0;

 private:
  friend class Parameters;
  std::string name_;
  std::string help_;
  bool given_ = false;
};

/// As a default: the kernel chooses the value in plan(), with default_to().
inline constexpr std::nullopt_t kAuto = std::nullopt;

/// The range of a whole-number parameter, both ends included.
struct Limits {
  Index min = 1;
  Index max = 0xFFFF'FFFF;
};

/// A parameter of type Index, double, bool, std::string, DType, Format or TileOrder. It reads as
/// its value.
template <class T>
class Param : public Parameter {
 public:
  Param(Parameters& owner, std::string name, std::optional<T> value, std::string help,
        Limits limits = {})
      : Parameter(owner, std::move(name), std::move(help)),
        chosen_(value.has_value()),
        value_(std::move(value).value_or(T{})),
        limits_(limits) {}

  operator const T&() const { return value_; }
  const T& operator*() const { return value_; }
  const T* operator->() const { return &value_; }
  /// Sets the value, unless the user did.
  void default_to(const T& value) {
    if (!given()) value_ = value;
    chosen_ = true;
  }

  std::string syntax() const override;
  std::optional<ParamValue> report() const override;

 protected:
  void parse(std::string_view text) override;

  bool chosen_;
  T value_;
  Limits limits_;
};

/// One of a list of words. It reads as the word's position.
class WordParam : public Param<Index> {
 public:
  WordParam(Parameters& owner, std::string name, Index value, std::vector<std::string> words,
            std::string help);
  std::string syntax() const override;
  std::optional<ParamValue> report() const override;

 private:
  void parse(std::string_view text) override;
  std::vector<std::string> words_;
};

/// A parameter of an enumeration; `words` names its values in order.
template <class Enum>
class Choice : public WordParam {
 public:
  Choice(Parameters& owner, std::string name, Enum value, std::vector<std::string> words,
         std::string help)
      : WordParam(owner, std::move(name), static_cast<Index>(value), std::move(words),
                  std::move(help)) {}
  Enum operator*() const { return static_cast<Enum>(value_); }
  void default_to(Enum value) { WordParam::default_to(static_cast<Index>(value)); }
};

extern template class Param<Index>;
extern template class Param<double>;
extern template class Param<bool>;
extern template class Param<std::string>;
extern template class Param<DType>;
extern template class Param<Format>;
extern template class Param<TileOrder>;

}  // namespace cubesim
