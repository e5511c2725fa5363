// The tensors whose contents a plan knows.

#include <cstring>

#include "cubesim/sim/api/plan.h"
#include "cubesim/sim/data/random.h"

namespace cubesim {

Plan::Known Plan::known_input(const std::string& name, DType dtype, Extents shape,
                              const Generator& generate) {
  const Global declared = control_input(name, {dtype}, std::move(shape));
  Tensor tensor(operands_.back().spec);
  if (has_input(name)) {
    const ArrayInfo* array = given(name);
    if (array != nullptr && (array->dtype != dtype || array->shape != tensor.spec().shape)) {
      refuse("the input '{}' is {} {}, but {} {} is needed", name, cubesim::name(array->dtype),
             to_string(array->shape), cubesim::name(dtype), to_string(tensor.spec().shape));
    }
    if (!source_.read)
      refuse("the plan needs the contents of '{}', and has no way to read them", name);
    source_.read(name, tensor);
  } else {
    fill_random(tensor, source_.seed, name);
    if (generate) generate(tensor);
  }
  return {declared, keep_contents(std::move(tensor))};
}

Global Plan::table(const std::string& name, const std::vector<Index>& values) {
  // A tensor cannot be an empty row.
  const Global table = workspace(name, {DType::int32}, {std::max<Index>(std::ssize(values), 1)});
  operands_.back().is_control = true;
  Tensor tensor(operands_.back().spec);
  auto* entry = reinterpret_cast<std::int32_t*>(tensor.data());
  for (const Index value : values) {
    *entry = static_cast<std::int32_t>(value);
    if (*entry++ != value) refuse("the table '{}' holds int32, which {} does not fit", name, value);
  }
  keep_contents(std::move(tensor));
  return table;
}

const Tensor& Plan::keep_contents(Tensor tensor) {
  const auto contents = std::make_shared<const Tensor>(std::move(tensor));
  operands_.back().contents = contents;
  operands_.back().generate = [contents](Tensor& copy) {
    std::memcpy(copy.data(), contents->data(), contents->bytes());
  };
  return *contents;
}

void Plan::Operand::check_contents(const Tensor& bound) const {
  if (!contents || std::memcmp(bound.data(), contents->data(), contents->bytes()) == 0) return;
  refuse("'{}' differs from what the plan was made for; launch without a plan to make a new one",
         name);
}

}  // namespace cubesim
