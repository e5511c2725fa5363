#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cubesim/sim/config/chip.h"
#include "cubesim/sim/isa/sync.h"

namespace cubesim {

/// Which tiles hold which bytes of one core's buffers, and which flag ids are taken.
class BufferMap {
 public:
  struct Placement {
    Address address;
    Index bytes;
    Where where;
  };

  explicit BufferMap(const Chip& chip) : chip_(chip) {}
  /// Forgets the tiles and their names.
  void reset();
  /// Frees what an earlier block kept, such as its new_flag()s.
  void begin_block() {
    flags_ = returned_flags_ = {};
    cross_ids_ = 0;
  }

  /// The first gap that is large enough, or `offset`. Refuses a tile that does not fit.
  Address place(Space space, std::string_view name, Index bytes, std::optional<Index> offset,
                Where where);
  void remove(const Address& address);
  /// Another tile in scope that shares bytes with the one at `address`, if there is one.
  const Placement* neighbour_under(const Address& address, Index bytes) const;
  /// The region under which messages know a name.
  int region_for(std::string_view name);

  /// The lowest free id between two pipes. Refuses when all eight are taken.
  Flag take_flag(Pipe from, Pipe to, std::string_view user, Where where);
  void return_flag(const Flag& flag);
  /// Whether the flag has had an earlier user in this block.
  bool was_returned(const Flag& flag) const;

  /// The next of the cross-core ids that sync_all_cores() leaves free. Refuses when there is none.
  int take_cross_id(std::string_view user, Where where);
  void return_cross_id(int id) { cross_ids_ &= ~(1U << id); }

  const std::vector<std::string>& names() const { return names_; }

 private:
  const Chip& chip_;
  PerSpace<std::vector<Placement>> tiles_{};  // by address
  PerPipe<PerPipe<unsigned>> flags_{};
  PerPipe<PerPipe<unsigned>> returned_flags_{};
  unsigned cross_ids_ = 0;
  std::vector<std::string> names_{""};
};

}  // namespace cubesim
