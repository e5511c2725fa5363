#pragma once

#include <string>

#include "cubesim/sim/support/index.h"
#include "cubesim/sim/trace/json_value.h"

namespace cubesim::viewer {

/// A long list of integers, kept small. web/shared/data.js reads it back.
class Column {
 public:
  void add(Index value);
  /// The differences between neighbours, as zigzag varints, deflated, in base64.
  Json pack() const;

 private:
  std::string bytes_;
  Index size_ = 0;
  Index last_ = 0;
};

/// The page in web/`folder`, with its scripts, its styles and `data` inside it.
std::string build_page(const std::string& folder, const Json& data);

}  // namespace cubesim::viewer
