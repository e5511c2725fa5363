#include "support/check_bench.h"

namespace cubesim::testing {

::testing::Matcher<const std::string&> says(std::initializer_list<std::string> parts) {
  std::vector<::testing::Matcher<const std::string&>> all;
  for (const std::string& part : parts) all.emplace_back(::testing::HasSubstr(part));
  return ::testing::AllOfArray(all);
}

::testing::Matcher<const Messages&> only(std::initializer_list<std::string> parts) {
  return ::testing::ElementsAre(says(parts));
}

::testing::Matcher<const Messages&> clean() { return ::testing::IsEmpty(); }

void CheckBench::use_chip(const std::string& chip) {
  devices_.clear();
  for (const bool timing_only : {false, true})
    devices_.emplace_back(load_chip(chip), Device::Options{.timing_only = timing_only});
}

Global CheckBench::tensor(const std::string& name, DType dtype, Extents shape,
                          std::optional<float> value) {
  const TensorSpec spec{{dtype}, std::move(shape)};
  devices_.back().allocate(name, spec);
  const Global tensor = device().allocate(name, spec);
  if (value) {
    Tensor& bytes = device().write(tensor);
    bytes.assign(std::vector<float>(bytes.rows() * bytes.cols(), *value));
    devices_.back().mark_written(tensor);
  }
  return tensor;
}

Messages CheckBench::launch(const Body& body, Grid grid) {
  const auto run = [&](Device& device) {
    const Report report = device.launch(grid, body);
    Messages messages;
    for (const Diagnostic& fault : report.diagnostics) messages.push_back(to_string(fault));
    return std::pair(messages, report.cycles);
  };
  const auto full = run(device());
  EXPECT_EQ(run(devices_.back()), full) << "the timing-only run differs";
  return full.first;
}

void fill_operands(Core& core, Index fractals) {
  constexpr std::uint32_t kTwoOnes = 0x3C00'3C00;
  for (const Space operand : {L0A, L0B})
    core.fill({.dst = {operand}, .units = fractals, .pattern = kTwoOnes});
  core.barrier_all();
}

Mmad product(Index m, Index n, Index k, Start start, UnitFlag unit_flag) {
  return {{L0C}, {L0A}, {L0B}, DType::fp16, m, n, k, start, {BT}, unit_flag};
}

Fixpipe sums_to(const Global& dst, UnitFlag unit_flag) {
  return {.dst = dst.address(),
          .src = {L0C},
          .to = dst.dtype(),
          .rows = dst.shape().rows,
          .cols = dst.shape().cols,
          .src_stride = kFractalRows,
          .dst_stride = dst.layout().rows.inner,
          .unit_flag = unit_flag};
}

}  // namespace cubesim::testing
