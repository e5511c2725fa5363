#include "cubesim/sim/isa/instruction.h"

#include "cubesim/sim/isa/vector_table.h"

namespace cubesim {

std::string_view op_name(std::size_t code) {
  static constexpr auto kNames = []<class... Ops>(std::type_identity<std::variant<Ops...>>) {
    return std::array{Ops::kName...};
  }(std::type_identity<Op>{});
  return code < kNames.size() ? kNames[code] : kVectorOps.at(code - kNames.size()).name;
}

}  // namespace cubesim
