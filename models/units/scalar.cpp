#include "cubesim/models/units/scalar.h"

#include "cubesim/sim/support/crash_trap.h"

namespace cubesim::model {
namespace {

namespace context = boost::context;

// As much as a thread usually has; only the pages that are used cost anything.
context::protected_fixedsize_stack stacks() { return {std::size_t{8} << 20}; }

// Lends the unit's stack to one program after another.
struct BorrowedStack {
  context::stack_context allocate() const { return stack; }
  void deallocate(context::stack_context& /*stack*/) const {}
  context::stack_context stack;
};

// The data cache hides GM from L2's books, and is taken to be coherent (assumed).
Cost access_cost(Space space, const Chip& chip) {
  return {static_cast<double>(space == GM ? chip.scalar.gm_cycles : chip.scalar.ub_cycles), 0};
}

}  // namespace

Cost cost(const ScalarRead& op, const Footprint& /*footprint*/, const Chip& chip,
          const Modes& /*modes*/) {
  return access_cost(op.src.space, chip);
}

Cost cost(const ScalarWrite& op, const Footprint& /*footprint*/, const Chip& chip,
          const Modes& /*modes*/) {
  return access_cost(op.dst.space, chip);
}

ScalarUnit::~ScalarUnit() {
  program_ = {};
  if (stack_.sp != nullptr) stacks().deallocate(stack_);
}

std::optional<std::string> ScalarUnit::resume(const Index& progress) {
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
