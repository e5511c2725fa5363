#include "cubesim/sim/data/dtype.h"

#include "cubesim/sim/support/text.h"

namespace cubesim {

DType parse_dtype(std::string_view text) {
  std::vector<std::string> names;
  names.reserve(kDTypes.size());
  for (const DTypeInfo& dtype : kDTypes) names.emplace_back(dtype.name);
  return static_cast<DType>(find_name("dtype", text, names));
}

}  // namespace cubesim
