#include "cubesim/sim/isa/inspector.h"

#include <limits>

namespace cubesim {

Range bounds_of(const Footprint& footprint, Space space, bool written) {
  Index begin = std::numeric_limits<Index>::max();
  Index end = 0;
  for (const Access& access : footprint) {
    if (access.space != space || access.writes() != written) continue;
    begin = std::min(begin, access.range.begin);
    end = std::max(end, access.range.end());
  }
  return begin < end ? Range::contiguous(begin, end - begin) : Range::contiguous(0, 0);
}

void Inspector::check_bounds(const Access& access) const {
  const Range& range = access.range;
  const std::string_view verb = access.kind == Access::Kind::read ? "reads" : "writes";
  if (access.space != GM) {
    if (range.begin < 0)
      illegal("it {} {} from the address {}", verb, name(access.space), range.begin);
    illegal("it {} [{:#x}, {:#x}), so {} needs {} B and has {} B", verb, range.begin, range.end(),
            name(access.space), range.end(), chip.buffers[access.space]);
  }
  if (access.region < 1 || access.region >= std::ssize(tensors_)) {
    illegal("its GM address is not in a tensor; take it from a Global");
  }
  const GmRegion& tensor = tensors_[access.region];
  if (range.begin < 0 || range.end() > tensor.bytes) {
    illegal("it {} bytes [{}, {}) of '{}', which has {} B", verb, range.begin, range.end(),
            tensor.name, tensor.bytes);
  }
  if (access.kind != Access::Kind::read && tensor.role == GmRegion::Role::input) {
    illegal("it writes '{}', which is an input", tensor.name);
  }
  const Index size = size_of(modes.atomic_dtype);
  if (access.kind == Access::Kind::atomic &&
      ((range.begin | range.run | range.stride) & (size - 1)) != 0) {
    illegal("an atomic {} write must cover whole, aligned elements, but covers {} B from byte {}",
            name(modes.atomic_dtype), range.run, range.begin);
  }
}

void Inspector::peer_operand(const char* name, const Address& address) const {
  if (!has_peers)
    illegal("{} is in another core's {}, which needs a launch on both kinds of core", name,
            cubesim::name(address.space));
  Inspector(chip, owner(address.space), tensors_).operand(name, address, address.space);
}

void Inspector::fail_field(const char* name, Index value, Index min, Index max) {
  illegal("{} is {}, but must be from {} to {}", name, value, min, max);
}

void Inspector::fail_operand(const char* name, const Address& address, Space space,
                             Index alignment) const {
  if (address.space != space) {
    illegal("{} is in {}, but must be in {}", name, cubesim::name(address.space),
            cubesim::name(space));
  }
  if (space != GM && owner(space) != core) {
    illegal("{} is in {}, which a {} core does not have", name, cubesim::name(space),
            cubesim::name(core));
  }
  if (is_far(address))
    illegal("{} is {} {:#x}, far outside it", name, cubesim::name(space), address.offset);
  illegal("{} is {} {:#x}, but must be aligned to {} B", name, cubesim::name(space), address.offset,
          alignment);
}

void Inspector::fail_path(Space from, Space to) const {
  const bool joins_cores = from != GM && to != GM && owner(from) != owner(to);
  illegal("{} has no path from {} to {}{}", chip.name, name(from), name(to),
          joins_cores ? "; go through GM" : "");
}

}  // namespace cubesim
