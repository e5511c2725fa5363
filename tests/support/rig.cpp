#include "support/rig.h"

#include "support/arithmetic.h"

namespace cubesim::testing {
namespace {

constexpr Index kWindowBytes = 1 << 16;

// Visits the bytes of each buffer of the core, while all its pipes are idle.
void visit_buffers(Core& core, const std::function<void(Space, std::byte*)>& visit) {
  core.barrier_all();
  for (const Space buffer : kBuffers) {
    if (owner(buffer) != core.kind()) continue;
    core.machine().observe(Pipe::S, buffer, [visit, buffer](const std::byte* bytes) {
      visit(buffer, const_cast<std::byte*>(bytes));
    });
  }
  core.barrier_all();
}

}  // namespace

float Memory::set_number(Address address, DType dtype, float value) {
  if (size_of(dtype) == 2) {
    set(address, Float16(dtype).encode(value));
    return Float16(dtype).decode(get<std::uint16_t>(address));
  }
  if (dtype == DType::fp32) set(address, value);
  if (dtype == DType::int32) set(address, static_cast<std::int32_t>(value));
  if (dtype == DType::int8) set(address, static_cast<std::int8_t>(value));
  return is_float(dtype) ? value : std::trunc(value);
}

Rig::Rig(const std::string& chip)
    : device_(chip), gm_(device_.allocate("gm", {{DType::u8}, {kWindowBytes}})) {
  memory.bytes[GM].resize(kWindowBytes);
  for (const Space buffer : kBuffers)
    memory.bytes[buffer].resize(std::min(kWindowBytes, device_.chip().buffers[buffer]));
  for (auto& bytes : memory.bytes) {
    for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random_());
  }
}

::testing::AssertionResult Rig::run(const std::function<void(Core&)>& body, CoreMix mix) {
  auto& bytes = memory.bytes;
  std::memcpy(device_.write(gm_).data(), bytes[GM].data(), kWindowBytes);
  const auto kernel = [&](Core& core) {
    visit_buffers(core, [&](Space buffer, std::byte* start) {
      std::memcpy(start, bytes[buffer].data(), bytes[buffer].size());
    });
    body(core);
    visit_buffers(core, [&](Space buffer, std::byte* start) {
      std::memcpy(bytes[buffer].data(), start, bytes[buffer].size());
    });
  };
  const Report report = device_.launch({.mix = mix}, kernel, {.checks = false});
  if (!report.ok()) return ::testing::AssertionFailure() << to_string(report.diagnostics[0]);
  std::memcpy(bytes[GM].data(), device_.read(gm_).data(), kWindowBytes);
  return ::testing::AssertionSuccess();
}

::testing::AssertionResult Rig::gives(const Memory& expected,
                                      const std::function<void(Core&)>& body, CoreMix mix) {
  if (auto ran = run(body, mix); !ran) return ran;
  for (int i = 0; i < kSpaces; ++i) {
    const auto space = static_cast<Space>(i);
    const auto& bytes = memory.bytes[space];
    if (bytes == expected.bytes[space]) continue;
    const auto differs = std::ranges::mismatch(bytes, expected.bytes[space]);
    return ::testing::AssertionFailure()
           << fmt::format("on {}, byte {} of {} is {:#x}, not {:#x}", chip().name,
                          differs.in1 - bytes.begin(), name(space), *differs.in1, *differs.in2);
  }
  return ::testing::AssertionSuccess();
}

Index fractal_offset(Index row, Index col, DType dtype, Index row_step, Index col_step) {
  const Index width = 32 / size_of(dtype);
  return 512 * (row / 16 * row_step + col / width * col_step) + 32 * (row % 16) +
         size_of(dtype) * (col % width);
}

}  // namespace cubesim::testing
