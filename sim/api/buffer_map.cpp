#include "cubesim/sim/api/buffer_map.h"

#include <bit>

namespace cubesim {

void BufferMap::reset() {
  for (auto& tiles : tiles_) tiles.clear();

  names_.resize(1);
}

int BufferMap::region_for(std::string_view name) {
  const auto known = std::find(names_.begin() + 1, names_.end(), name);
  const auto region = static_cast<int>(known - names_.begin());
  if (known == names_.end()) names_.emplace_back(name);
  return region;
}

Address BufferMap::place(Space space, std::string_view name, Index bytes,
                         std::optional<Index> offset, Where where) {
  std::vector<Placement>& tiles = tiles_[space];
  Index begin = offset.value_or(0);
  for (const Placement& tile : tiles) {
    if (offset || begin + bytes <= tile.address.offset) break;
    begin = std::max(begin, round_up(tile.address.offset + tile.bytes, kAlignment[space]));
  }
  if (begin < 0 || begin + bytes > chip_.buffers[space]) {
    std::string others;
    for (const Placement& tile : tiles) {
      others += fmt::format("{} '{}' ({} B)", others.empty() ? ", beside" : ",",
                            names_[tile.address.region], tile.bytes);
    }
    refuse("{}:{}: the tile '{}' ({} B) does not fit{}: {} needs {} B and has {} B", where.file,
           where.line, name, bytes, others, cubesim::name(space), begin + bytes,
           chip_.buffers[space]);
  }
  const Address address{space, begin, region_for(name)};
  const auto after = std::ranges::find_if(
      tiles, [&](const Placement& tile) { return tile.address.offset > begin; });
  tiles.insert(after, {address, bytes, where});
  return address;
}

void BufferMap::remove(const Address& address) {
  std::vector<Placement>& tiles = tiles_[address.space];
  const auto tile = std::ranges::find_if(tiles, [&](const Placement& each) {
    return each.address.offset == address.offset && each.address.region == address.region;
  });
  if (tile != tiles.end()) tiles.erase(tile);
}

const BufferMap::Placement* BufferMap::neighbour_under(const Address& address, Index bytes) const {
  for (const Placement& tile : tiles_[address.space]) {
    if (tile.address.offset < address.offset + bytes &&
        address.offset < tile.address.offset + tile.bytes)
      return &tile;
  }
  return nullptr;
}

int BufferMap::take_cross_id(std::string_view user, Where where) {
  const int id = std::countr_one(cross_ids_);
  if (id >= kPairFlagIds)
    refuse("{}:{}: '{}' needs another cross-core flag, and all {} are taken", where.file,
           where.line, user, kPairFlagIds);
  cross_ids_ |= 1U << id;
  return id;
}

Flag BufferMap::take_flag(Pipe from, Pipe to, std::string_view user, Where where) {
  const int id = std::countr_one(flags_[from][to]);
  if (id >= kFlagIds) {
    refuse("{}:{}: '{}' needs another flag from {} to {}, and all {} are taken; use fewer stages",
           where.file, where.line, user, name(from), name(to), kFlagIds);
  }
  flags_[from][to] |= 1U << id;
  return {from, to, id};
}

void BufferMap::return_flag(const Flag& flag) {
  flags_[flag.from][flag.to] &= ~(1U << flag.id);
  returned_flags_[flag.from][flag.to] |= 1U << flag.id;
}

bool BufferMap::was_returned(const Flag& flag) const {
  return (returned_flags_[flag.from][flag.to] >> flag.id & 1U) != 0;
}

}  // namespace cubesim
