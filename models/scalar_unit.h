#pragma once

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <functional>

#include "cubesim/models/pipe_queue.h"

namespace cubesim::model {

/// The scalar unit: it walks the kernel in program order, on a fibre of its own, and is suspended
/// when a queue is full or when it must wait itself.
class ScalarUnit : public PipeQueue {
 public:
  explicit ScalarUnit(const sc_core::sc_module_name& name) : PipeQueue(name, Pipe::S, 1) {}
  ScalarUnit(const ScalarUnit&) = delete;
  ScalarUnit& operator=(const ScalarUnit&) = delete;
  ~ScalarUnit() override;

  /// Prepares `program`, which must not throw. It starts at the next resume().
  void load(std::function<void()> program);
  bool running() const { return static_cast<bool>(program_); }
  /// Continues the program until it suspends or ends. If it crashes, or `progress` stands still, it
  /// is dropped, and the result says how it died.
  std::optional<std::string> resume(const Index& progress);
  /// From inside the program: returns to whoever resumed it.
  void suspend() { caller_ = std::move(caller_).resume(); }

  /// When it can issue its next instruction.
  Cycles time = 0;

 private:
  boost::context::stack_context stack_;
  boost::context::fiber program_;
  boost::context::fiber caller_;
};

}  // namespace cubesim::model
