#pragma once

// The scalar unit's own accesses to UB and GM, one element at a time.

#include "cubesim/sim/isa/operand.h"

namespace cubesim {

class Inspector;
struct Ends;

struct ScalarRead {
  static constexpr std::string_view kName = "read";
  Address src{};
  DType dtype = DType::int32;
  std::uint64_t* bits = nullptr;  // where the element goes
};

struct ScalarWrite {
  static constexpr std::string_view kName = "write";
  Address dst{};
  DType dtype = DType::int32;
  std::uint64_t bits = 0;
};

void inspect(const ScalarRead& op, Inspector& rules);
void inspect(const ScalarWrite& op, Inspector& rules);
void move(const ScalarWrite& op, const Ends& ends);

}  // namespace cubesim
