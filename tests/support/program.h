#pragma once

// A launch as plain lists of instructions, which a test can study, change and run again.

#include <vector>

#include "cubesim/sim/api/core.h"

namespace cubesim::testing {

struct Step {
  Pipe pipe;
  Instruction instruction;
};

/// What one core issues for one block.
struct Stream {
  Core::Place place;
  std::vector<Step> steps{};
};

using Program = std::vector<Stream>;

/// An empty stream for each core of each block.
Program empty_program(Index blocks, CoreMix mix, Index ranks = 1);

/// Adds what a Core issues to a stream. With a `next` machine, it passes everything on as well.
class Recorder final : public Machine {
 public:
  explicit Recorder(Stream& stream, Machine* next = nullptr) : stream_(stream), next_(next) {}

  Instruction* enqueue(Pipe pipe) override;
  void spend(Cycles /*cycles*/) override {}
  bool settle() override { return flush(); }
  void report(Diagnostic diagnostic) override;
  void observe(Pipe /*pipe*/, Space /*buffer*/,
               std::function<void(const std::byte*)> /*look*/) override {}

 private:
  // An instruction is filled in after enqueue() returns, so it is passed on at the next call.
  bool flush();

  Stream& stream_;
  Machine* next_;
  std::size_t passed_on_ = 0;
};

/// Runs `body` on `core`, and adds what it issues to that core's stream.
void record(Program& program, Core& core, const std::function<void(Core&)>& body);
/// Issues that core's stream.
void replay(const Program& program, Core& core);

}  // namespace cubesim::testing
