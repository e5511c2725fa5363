#include "cubesim/models/staging.h"

#include "cubesim/sim/check/unwritten_checker.h"

namespace cubesim::model {

void convert_staged(const Plan& plan, GmRegion::Role role, GlobalMemory& memory,
                    const std::vector<Index>& regions) {
  for (const Plan::Staging& staging : plan.stagings()) {
    if (plan.operands()[staging.original].role != role) continue;
    const bool inward = role == GmRegion::Role::input;
    auto& from = memory[regions[inward ? staging.original : staging.copy]].ready();
    auto& to = memory[regions[inward ? staging.copy : staging.original]];
    to.forget();
    to.fresh = false;
    if (to.tensor && from.tensor) staging.convert(*to.tensor, *from.tensor);
    if (from.shadow.all_defined() ||
        !first_unwritten_element(from.region.spec, from.shadow.get(),
                                 Range::contiguous(0, from.region.bytes)))
      to.shadow.define_all();
  }
}

}  // namespace cubesim::model
