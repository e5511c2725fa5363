#include "support/program.h"

#include <algorithm>

namespace cubesim::testing {
namespace {

bool issue(const Step& step, Machine& machine) {
  Instruction* slot = machine.enqueue(step.pipe);
  if (slot == nullptr) return false;
  *slot = step.instruction;
  return step.pipe != Pipe::S || machine.settle();
}

auto& stream_of(auto& program, const Core& core) {
  return *std::ranges::find_if(program, [&](const Stream& stream) {
    return stream.place.kind == core.kind() && stream.place.block == core.block() &&
           stream.place.sub_block == core.sub_block() && stream.place.rank == core.rank();
  });
}

}  // namespace

Program empty_program(Index blocks, CoreMix mix, Index ranks) {
  Program program;
  for (Index i = 0; i < ranks * blocks; ++i) {
    const Index block = i % blocks;
    const CoreKind first = mix == CoreMix::vector ? CoreKind::vector : CoreKind::cube;
    program.push_back({{first, mix, block, blocks, 0, i / blocks, ranks}});
    for (int sub = 0; mix == CoreMix::both && sub < kVectorCoresPerCube; ++sub)
      program.push_back({{CoreKind::vector, mix, block, blocks, sub, i / blocks, ranks}});
  }
  return program;
}

Instruction* Recorder::enqueue(Pipe pipe) {
  if (!flush()) return nullptr;
  stream_.steps.push_back({pipe, {}});
  return &stream_.steps.back().instruction;
}

void Recorder::report(Diagnostic diagnostic) {
  if (next_ != nullptr && flush()) next_->report(std::move(diagnostic));
}

bool Recorder::flush() {
  if (next_ == nullptr || passed_on_ == stream_.steps.size()) return true;
  return issue(stream_.steps[passed_on_++], *next_);
}

void record(Program& program, Core& core, const std::function<void(Core&)>& body) {
  Stream& stream = stream_of(program, core);
  Recorder recorder(stream, &core.machine());
  Core recorded(recorder, core.chip(), core.buffers(), stream.place);
  body(recorded);
  recorder.settle();
}

void replay(const Program& program, Core& core) {
  std::uint64_t unused = 0;
  for (Step step : stream_of(program, core).steps) {
    // The variable that a recorded read went to is gone.
    if (auto* read = std::get_if<ScalarRead>(&step.instruction.op)) read->bits = &unused;
    if (!issue(step, core.machine())) throw Stopped{};
  }
}

}  // namespace cubesim::testing
