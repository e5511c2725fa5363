#pragma once

#include <memory>
#include <mutex>

namespace sc_core {
class sc_simcontext;
}

namespace cubesim::model {

/// One SystemC simulation among several in a process. SystemC has one current simulation and is
/// not thread-safe, so every use of it, destruction included, happens while it is entered.
class Simulation {
 public:
  class Entered {
   public:
    explicit Entered(sc_core::sc_simcontext* context);
    Entered(const Entered&) = delete;
    Entered& operator=(const Entered&) = delete;
    ~Entered();

   private:
    std::unique_lock<std::mutex> lock_;
    sc_core::sc_simcontext* previous_;
    sc_core::sc_simcontext* previous_default_;
  };

  Simulation();
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation();

  Entered enter() const { return Entered(context_.get()); }

 private:
  std::unique_ptr<sc_core::sc_simcontext> context_;
};

}  // namespace cubesim::model
