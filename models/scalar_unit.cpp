#include "cubesim/models/scalar_unit.h"

#include "cubesim/models/stack_notice.h"
#include "cubesim/sim/support/crash_trap.h"

namespace cubesim::model {
namespace {

namespace context = boost::context;

// As much as a thread usually has; only the pages that are used cost anything.
context::protected_fixedsize_stack stacks() { return {std::size_t{8} << 20}; }

// Lends the unit's stack to one program after another.
struct BorrowedStack {
  context::stack_context allocate() const { return stack; }
  void deallocate(context::stack_context& used) const { StackNotice::clear(used); }
  context::stack_context stack;
};

}  // namespace

ScalarUnit::~ScalarUnit() {
  if (stack_.sp == nullptr) return;
  const StackNotice notice(stack_);
  program_ = {};
  stacks().deallocate(stack_);
}

std::optional<std::string> ScalarUnit::resume(const Index& progress) {
  const StackNotice notice(stack_);
  auto death = CrashTrap::run([this] { program_ = std::move(program_).resume(); }, &progress);
  // The handle to this stack is stale, and destroying it would unwind the caller.
  if (death) std::construct_at(&caller_);
  return death;
}

void ScalarUnit::load(std::function<void()> program) {
  if (stack_.sp == nullptr) stack_ = stacks().allocate();
  program_ = context::fiber(std::allocator_arg, BorrowedStack{stack_},
                            [this, program = std::move(program)](context::fiber&& caller) {
                              caller_ = std::move(caller);
                              program();
                              return std::move(caller_);
                            });
}

}  // namespace cubesim::model
