// Nothing at all: what a launch costs.

#include "cubesim/sim/api/kernel.h"

namespace cubesim {
namespace {

class Empty final : public Kernel {
 public:
  Empty() : Kernel(CoreMix::vector) {}

  void plan(Plan& plan) override {
    blocks.default_to(cores);
    plan.blocks = blocks;
  }
  void run(Core& /*core*/) const override {}

 private:
  Param<Index> blocks{
      *this, "blocks", kAuto, "to launch; more than cores queue (default: cores)", {1, 65535}};
};

CUBESIM_KERNEL(Empty, "empty", "nothing, on the vector cores: the cost of a launch");

}  // namespace
}  // namespace cubesim
