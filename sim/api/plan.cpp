#include "cubesim/sim/api/plan.h"

namespace cubesim {

const ArrayInfo* Plan::given(std::string_view name) const {
  const ArrayInfo* array = given_even_if_empty(name);
  if (array != nullptr && std::ranges::count(array->shape, 0) > 0)
    refuse("the input '{}' has the shape {}, with an empty axis", name, to_string(array->shape));
  return array;
}

const ArrayInfo* Plan::given_even_if_empty(std::string_view name) const {
  const auto found = given_.find(name);
  return found != given_.end() && found->second ? &*found->second : nullptr;
}

void Plan::infer_shape(std::string_view name, std::initializer_list<Param<Index>*> extents) const {
  const ArrayInfo* array = given(name);
  if (array == nullptr) return;
  if (array->shape.size() < extents.size()) {
    refuse("the input '{}' has the shape {}, but needs {} axes", name, to_string(array->shape),
           extents.size());
  }
  auto extent = array->shape.end() - std::ssize(extents);
  for (Param<Index>* parameter : extents) parameter->default_to(*extent++);
}

Format Plan::format_of(std::string_view name, Format fallback) const {
  const ArrayInfo* array = given(name);
  if (array == nullptr) return fallback;
  return array->format.value_or(Format{array->dtype, fallback.layout, fallback.block});
}

void Plan::set_ranks(Index count) {
  chip_.check_ranks(count);
  ranks = count;
}

Global Plan::input(std::string name, Format format, Extents shape, Generator generate) {
  return add(
      {std::move(name), GmRegion::Role::input, {format, std::move(shape)}, std::move(generate)});
}

Global Plan::control_input(std::string name, Format format, Extents shape, Generator generate) {
  const Global tensor = input(std::move(name), format, std::move(shape), std::move(generate));
  operands_.back().is_control = true;
  return tensor;
}

Global Plan::output(std::string name, Format format, Extents shape) {
  return add({std::move(name), GmRegion::Role::output, {format, std::move(shape)}, {}});
}

Global Plan::workspace(std::string name, Format format, Extents shape) {
  return add({std::move(name), GmRegion::Role::workspace, {format, std::move(shape)}, {}});
}

Global Plan::stage(const Global& original, std::string name, TensorSpec spec, Conversion convert) {
  const auto index = static_cast<std::size_t>(original.region() - 1);
  if (index >= operands_.size() || operands_[index].role == GmRegion::Role::workspace ||
      operands_[index].is_control)
    refuse("'{}' must stand in for a plain input or an output of this plan", name);
  const Global copy = workspace(std::move(name), spec.format, std::move(spec.shape));
  stagings_.push_back({index, operands_.size() - 1, std::move(convert)});
  return copy;
}

GmRegion::Role Plan::role_on_chip(const Operand& operand) const {
  for (const Staging& staging : stagings_) {
    if (operands_[staging.copy].name == operand.name) return operands_[staging.original].role;
  }
  return operand.role;
}

void Plan::tune(const Parameter& parameter, const std::vector<ParamValue>& values) {
  const std::optional<ParamValue> chosen = parameter.report();
  if (!chosen) refuse("'{}' is offered for tuning before it has a value", parameter.name());
  if (parameter.given()) return;
  std::vector<ParamValue> all = values;
  if (std::ranges::find(all, *chosen) == all.end()) {
    all.insert(std::ranges::find_if(all, [&](const ParamValue& value) { return value > *chosen; }),
               *chosen);
  }
  Tunable& tunable = tunables_.emplace_back(Tunable{parameter.name(), {}, to_string(*chosen)});
  for (const ParamValue& value : all) tunable.values.push_back(to_string(value));
}

std::vector<ParamValue> doublings(Index first, Index last) {
  std::vector<ParamValue> values;
  for (Index value = first; value <= last; value *= 2) {
    values.emplace_back(value);
    if (value > first && value * 3 / 2 <= last) values.emplace_back(value * 3 / 2);
  }
  return values;
}

Global Plan::add(Operand operand) {
  Index bytes = Setting{operand.name, ""}.blame([&] { return operand.spec.bytes(); });
  for (const Operand& other : operands_) {
    if (other.name == operand.name) refuse("the kernel declares the tensor '{}' twice", other.name);
    bytes += other.spec.bytes();
  }
  if (bytes / ranks > chip_.hbm.bytes) {
    refuse("with '{}' {}, the tensors need {} B, and the HBM of {} has {} B", operand.name,
           to_string(operand.spec.shape), bytes / ranks, chip_.name, chip_.hbm.bytes);
  }
  const TensorSpec& spec = operands_.emplace_back(std::move(operand)).spec;
  return {static_cast<int>(operands_.size()), spec.format, spec.matrix()};
}

}  // namespace cubesim
