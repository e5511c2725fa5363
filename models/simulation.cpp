#include "cubesim/models/simulation.h"

#include <systemc>
#include <utility>

// The SystemC library has a main() of its own that wants this. Programs bring their own main().
extern "C" [[gnu::weak]] int sc_main(int /*argc*/, char* /*argv*/[]) { return 1; }

namespace cubesim::model {
namespace {

std::mutex systemc_mutex;

}  // namespace

Simulation::Entered::Entered(sc_core::sc_simcontext* context)
    : lock_(systemc_mutex),
      previous_(std::exchange(sc_core::sc_curr_simcontext, context)),
      previous_default_(std::exchange(sc_core::sc_default_global_context, context)) {}

Simulation::Entered::~Entered() {
  sc_core::sc_curr_simcontext = previous_;
  sc_core::sc_default_global_context = previous_default_;
}

Simulation::Simulation() {
  const Entered none(nullptr);
  context_ = std::make_unique<sc_core::sc_simcontext>();
}

Simulation::~Simulation() {
  const Entered entered = enter();
  context_.reset();
}

}  // namespace cubesim::model
