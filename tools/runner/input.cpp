#include "cubesim/tools/runner/input.h"

namespace cubesim {

std::optional<ArrayInfo> GivenInput::peek() const {
  return source.blame([&]() -> std::optional<ArrayInfo> {
    if (array == nullptr) return peek_tensor_file(source.value);
    TensorSpec{{array->dtype}, array->shape}.bytes();  // Refuses an empty axis.
    return ArrayInfo{array->dtype, array->shape};
  });
}

void GivenInput::check(const TensorSpec& spec) const {
  source.blame(
      [&] { array != nullptr ? array->check(spec) : check_tensor_file(source.value, spec); });
}

void GivenInput::read(Tensor& tensor) const {
  source.blame(
      [&] { array != nullptr ? tensor.assign(*array) : read_tensor_file(source.value, tensor); });
}

std::map<std::string, GivenInput> given_inputs(const RunRequest& request) {
  const auto label = [](const std::string& name) { return fmt::format("input '{}'", name); };
  std::map<std::string, GivenInput> inputs;
  for (const Setting& file : request.inputs)
    inputs[file.key] = {{label(file.key), file.value, file.origin}};
  for (const auto& [name, array] : request.arrays) inputs[name] = {{label(name), ""}, &array};
  return inputs;
}

}  // namespace cubesim
