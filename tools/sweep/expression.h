#pragma once

#include <functional>
#include <memory>

#include "cubesim/sim/config/setting.h"

namespace mu {
class Parser;
}

namespace cubesim::sweep {

/// A formula of muParser, with `%`, floor() and ceil() added.
class Expression {
 public:
  /// `lookup` gives the place of each variable, or refuses its name. A bad formula is refused with
  /// the setting's file and line.
  Expression(const Setting& formula, const std::function<double*(const std::string&)>& lookup);
  Expression(Expression&&) noexcept;
  Expression& operator=(Expression&&) noexcept;
  ~Expression();

  double value() const;

 private:
  std::unique_ptr<mu::Parser> parser_;
};

}  // namespace cubesim::sweep
