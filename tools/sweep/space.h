#pragma once

#include <map>

#include "cubesim/sim/config/yaml.h"
#include "cubesim/tools/sweep/expression.h"
#include "cubesim/tools/sweep/study.h"

namespace cubesim::sweep {

/// The points of a sweep file, made one at a time. They are numbered over the product of the axes,
/// the last of which varies fastest.
class Space {
 public:
  static constexpr Index kMaxPoints = 10'000'000;
  /// Of those, the most to run: each finished point holds a few KiB until the CSV is written.
  static constexpr Index kMaxRuns = 1'000'000;

  /// From the keys `sweep`, `derive` and `where` of `file`, which was read from `path`.
  Space(const YamlNode& file, const std::string& path, const Study& study);

  /// Before `where` is applied.
  Index size() const { return size_; }
  bool keeps(Index number);
  Point operator[](Index number);

  /// The keys that differ between points.
  std::vector<std::string> varying() const;
  /// Every chip that a point can name.
  std::vector<std::string> chips() const;
  /// Changes whenever the points or their numbers do.
  std::string description() const { return description_; }

 private:
  struct Axis {
    std::string key;
    std::vector<std::string> values;  // of a list
    std::vector<double> numbers;      // the same, if they all are
    double from = 0;                  // of a range
    double step = 0;
    Index count = 0;
    Index at = 0;
    double* variable = nullptr;
  };
  struct Derived {
    std::string key;
    Expression formula;
    double* variable;
  };

  std::string claim(const Setting& entry);
  void add_axis(const YamlNode& node, const std::string& path);
  static void read_range(const YamlNode& node, Axis& axis);
  void check_value(const std::string& key, const Setting& value) const;
  Expression compile(const Setting& formula);
  void move_to(Index number);

  const Study& study_;
  std::unique_ptr<Kernel> kernel_;
  std::map<std::string, std::string> claimed_;  // where each key was set
  std::map<std::string, double> variables_;
  std::vector<Axis> axes_;
  std::vector<Derived> derived_;
  std::vector<Expression> conditions_;
  std::string description_;
  Index size_ = 1;
};

}  // namespace cubesim::sweep
