// Takes the flags and barriers out of the stock kernels, one at a time. Each loss must be reported,
// unless the naive checker finds that the kernel is still in order without it.

#include <gmock/gmock.h>

#include <sstream>

#include "cubesim/models/device.h"
#include "support/naive_checker.h"

namespace cubesim::testing {
namespace {

struct Subject {
  std::string name;
  std::string kernel;
  std::string chip;
  std::string params;     // "key=value key=value"
  bool each_use = false;  // also take out each single use, of which there must be few
};

void PrintTo(const Subject& subject, std::ostream* out) { *out << subject.name; }

std::vector<Subject> subjects() {
  const std::string small =
      "cores=1 m=32 n=32 k=64 l1_m=16 l1_n=32 l1_k=32 l0_m=16 l0_n=16 l0_k=16";
  const std::string large =
      "cores=2 m=128 n=192 k=96 l1_m=64 l1_n=64 l1_k=32 l0_m=64 l0_n=64 l0_k=16";
  const std::string single = " l1_stages=1 l0_stages=1";
  std::vector<Subject> all;
  for (const std::string chip : {"910b2", "950"}) {
    const auto matmul = [&](const std::string& name, const std::string& params, bool each_use) {
      all.push_back({fmt::format("matmul_{}_{}", name, chip), "matmul", chip, params, each_use});
    };
    matmul("small_single", small + single + " unit_flag=false", true);
    matmul("small_double", small + " unit_flag=true", true);
    matmul("large_single", large + single + " unit_flag=true", false);
    matmul("large_double", large + " unit_flag=false l0c_stages=2 preload=true", false);
    matmul("bias_quant", small + " bias=true quant=vector C=int8:row", true);
    matmul("split_k",
           "cores=2 m=48 n=16 k=64 l1_m=16 l1_n=16 l1_k=32 l0_m=16 l0_n=16 l0_k=16 C=fp32:row "
           "split_k=2",
           true);
    matmul("balanced", "cores=1 m=80 n=16 k=80 l1_m=64 l1_k=64 l0_k=32 tail=balanced", true);
    matmul("odd_int8",
           "cores=1 m=48 n=48 k=128 l1_m=64 l1_n=64 l1_k=64 l0_m=64 l0_n=64 l0_k=64 A=int8:column "
           "B=int8:row",
           true);
    const auto add = [&](const std::string& kernel, const std::string& name,
                         const std::string& params) {
      all.push_back(
          {fmt::format("{}_{}_{}", kernel, name, chip), kernel, chip, "cores=1 " + params, true});
    };
    for (const std::string path : {"gm_to_ub", "ub_to_gm", "gm_to_ub_to_gm", "gm_to_l1", "nd_to_nz",
                                   "l1_to_l0a", "l0c_to_gm"})
      add("stream", path, "rows=20 cols=32 tile_rows=16 tile_cols=16 passes=2 path=" + path);
    for (const std::string kernel : {"all_reduce", "all_gather", "reduce_scatter", "all_to_all"})
      add(kernel, "two_ranks", "ranks=2 rows=8 cols=20 tile_rows=1");
    add("matmul_all_reduce", "two_ranks", "ranks=2 m=32 n=16 k=16 l1_m=16 l0_m=16");
    add("conv2d", "pieces",
        "in_channels=32 out_channels=32 height=3 width=5 filter=2 bias=true wrap=true l0_w=16 "
        "l0_n=16 l1_cin=16 l0_k=32 unit_flag=false");
    add("conv2d", "patches",
        "in_channels=8 out_channels=16 height=2 width=48 filter=1 l1_h=2 l1_w=32 l0_h=2 l0_w=16 "
        "l1_stages=1 l0_stages=1");
    add("pack", "k4m4", "rows=13 cols=11 dtype=int8 tiling=0:8:reverse");
    add("pack", "kn4_unpack", "rows=40 cols=37 dtype=fp32 format=kn4 unpack=true tile=512");
    add("copy", "ub", "rows=5 cols=40 tile=48");
    if (chip == "910b2") add("copy", "l1", "rows=5 cols=32 tile=32 path=l1");
    add("elementwise", "bf16", "n=200 tile=48 dtype=bf16");
    add("elementwise", "gelu", "n=200 tile=48 dtype=fp32 op=gelu");
    add("to_fractals", "tails", "rows=20 cols=40 tile_rows=8 tile_cols=32");
    for (const std::string direction : {"to_vectors", "to_cube"})
      add("handoff", direction, "rounds=3 rows=5 cols=20 direction=" + direction);
    add("transpose", "fp32", "rows=40 cols=20 tile=256 dtype=fp32");
    for (const std::string kernel : {"reduce", "softmax", "layernorm"}) {
      add(kernel, "short_rows", "rows=5 cols=70 tile=160");
      add(kernel, "long_rows", "rows=1 cols=100 tile=48");
    }
    add("matmul_gelu", "bias", "m=48 n=32 k=16 l1_m=16 l1_n=16 l0_m=16 l0_n=16 bias=true");
    const std::string heads = "heads=1 seq_q=24 seq_kv=40 head_dim=8 tile_q=8 tile_kv=16";
    add("attention", "full", heads);
    add("attention", "causal", heads + " causal=true preload=2");
    const std::string cut =
        "heads=1 seq_q=9 seq_kv=72 head_dim=8 tile_q=8 tile_kv=32 cube_kv=16 vector_rows=2";
    add("attention", "pieces", cut);
    add("attention", "queued_ring", cut + " slots=2 preload=3 queue=true");
    add("softmax", "by_blocks", "rows=16 cols=128 tile=1024");
    const std::string blocks = "block_rows=16 block_cols=16 ";
    add("sparse_matmul", "empty_column", blocks + "m=16 k=32 n=48 density=0.34 l1_stages=2");
    add("sampled_matmul", "plain", blocks + "m=32 n=32 k=32 l1_k=16 l1_stages=2 density=0.75");
    add("sampled_matmul", "triangle", blocks + "m=48 n=48 k=16 density=1 triangle=zero_lower");
    const std::string rows = "rows=4 cols=48 block_rows=2 block_cols=16 density=1 triangle=";
    add("sparse_softmax", "short_rows", rows + "zero_lower");
    add("sparse_softmax", "long_rows",
        "rows=2 cols=48 block_rows=2 block_cols=16 density=1 tile=32");
    if (chip != "950") continue;
    add("fixpipe_insert", "whole", "m=2 n=300 k=16 insert_row=1 quant=vector C=int8:row");
    add("fixpipe_insert", "split", "m=2 n=300 k=16 split=m");
  }
  return all;
}

// Runs any code with the tensors and the grid of another kernel.
class StandIn final : public Kernel {
 public:
  StandIn(const Kernel& original, std::function<void(Core&)> body)
      : Kernel(original.mix()), body_(std::move(body)) {
    cores.default_to(original.cores);
  }
  void plan(Plan& /*plan*/) override {}
  void run(Core& core) const override { body_(core); }

 private:
  std::function<void(Core&)> body_;
};

using Position = std::pair<std::size_t, std::size_t>;  // of a stream, and of a step in it
using Mutation = std::set<Position, std::greater<>>;   // the steps to take out, last first

// What a step belongs to, and whether it is the waiting half; no name for a step that is work.
std::pair<std::string, bool> role_of(const Stream& stream, const Step& step) {
  const Op& op = step.instruction.op;
  const std::string_view core = name(stream.place.kind);
  if (const auto* set = std::get_if<SetFlag>(&op))
    return {fmt::format("{} flag {}", core, to_string(*set)), false};
  if (const auto* wait = std::get_if<WaitFlag>(&op))
    return {fmt::format("{} flag {}", core, to_string(*wait)), true};
  if (const auto* set = std::get_if<CrossSet>(&op))
    return {fmt::format("cross-core flag {}", set->id), false};
  if (const auto* wait = std::get_if<CrossWait>(&op))
    return {fmt::format("cross-core flag {}", wait->id), true};
  if (!std::holds_alternative<Barrier>(op) && !std::holds_alternative<BarrierAll>(op)) return {};
  const Where where = step.instruction.where;
  return {fmt::format("{} {} on {} at {}:{}", core, step.instruction.name(), name(step.pipe),
                      where.file, where.line),
          false};
}

// Each flag and each line's barriers as a whole, and perhaps the nth use of each, on all cores.
std::map<Mutation, std::string> mutations_of(const Program& program, bool each_use) {
  std::map<std::string, Mutation> by_name;
  for (std::size_t core = 0; core < program.size(); ++core) {
    std::map<std::pair<std::string, bool>, int> uses;
    for (std::size_t i = 0; i < program[core].steps.size(); ++i) {
      const auto role = role_of(program[core], program[core].steps[i]);
      if (role.first.empty()) continue;
      by_name[role.first].insert({core, i});
      if (each_use) by_name[fmt::format("{}, use {}", role.first, uses[role]++)].insert({core, i});
    }
  }
  std::map<Mutation, std::string> distinct;
  for (const auto& [name, mutation] : by_name) distinct.emplace(mutation, name);
  return distinct;
}

Program mutate(Program program, const Mutation& mutation) {
  for (const auto& [stream, step] : mutation) {
    std::vector<Step>& steps = program[stream].steps;
    steps.erase(steps.begin() + static_cast<Index>(step));
  }
  return program;
}

class Mutants : public ::testing::TestWithParam<Subject> {};

TEST_P(Mutants, AreReportedOrRedundant) {
  const Subject& subject = GetParam();
  Device device(load_chip(subject.chip), {.timing_only = true});
  const std::unique_ptr<Kernel> kernel = find_kernel(subject.kernel).create();
  std::istringstream params(subject.params);
  for (std::string key, value; std::getline(params >> std::ws, key, '=') >> value;)
    kernel->set({key, value});
  const Plan plan = kernel->make_plan(device.chip(), {});
  Device::Bindings bindings;
  std::vector<GmRegion> tensors(1);
  for (const Plan::Operand& operand : plan.operands()) {
    const GmRegion::Role role = operand.is_control ? GmRegion::Role::input : operand.role;
    tensors.push_back({operand.name, operand.spec, role, 0, operand.spec.bytes()});
    if (operand.role == GmRegion::Role::workspace) continue;
    bindings[operand.name] = device.allocate(operand.name, operand.spec);
    if (operand.role == GmRegion::Role::input) device.mark_written(bindings[operand.name]);
  }
  const auto launch = [&](const std::function<void(Core&)>& body) {
    return device.launch(StandIn(*kernel, body), plan, bindings);
  };

  Program original = empty_program(plan.blocks, kernel->mix(), plan.ranks);
  const Report sound = launch(
      [&](Core& core) { record(original, core, [&](Core& recorded) { kernel->run(recorded); }); });
  ASSERT_TRUE(sound.ok()) << to_string(sound.diagnostics.front());
  ASSERT_TRUE(check_naively(original, device.chip(), tensors).clean());

  int reported = 0;
  int redundant = 0;
  for (const auto& [mutation, name] : mutations_of(original, subject.each_use)) {
    SCOPED_TRACE("without " + name);
    const Program mutant = mutate(original, mutation);
    const Report report = launch([&](Core& core) { replay(mutant, core); });
    const Verdict naive = check_naively(mutant, device.chip(), tensors);
    ++(report.ok() ? redundant : reported);
    EXPECT_TRUE(!report.ok() || naive.clean()) << ::testing::PrintToString(naive.races);
    for (const Diagnostic& fault : report.diagnostics) {
      if (fault.kind != Diagnostic::Kind::race || naive.hangs) continue;
      EXPECT_THAT(naive.races, ::testing::Contains(lines_of(fault)));
    }
  }
  EXPECT_GT(reported, 0);
  fmt::print("{}: {} mutants, {} reported, {} redundant\n", subject.name, reported + redundant,
             reported, redundant);
}

INSTANTIATE_TEST_SUITE_P(Stock, Mutants, ::testing::ValuesIn(subjects()),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace cubesim::testing
