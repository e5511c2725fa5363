#pragma once

// Operations on tiles, destination first. Each issues as many instructions as the fields of the
// chip need, and no flags: ordering the pipes is the kernel's job, or a Ring's.

#include "cubesim/sim/api/global.h"
#include "cubesim/sim/api/tile.h"
#include "cubesim/sim/data/quant_word.h"

namespace cubesim {

/// GM in any layout to L1 (MTE2). The tile takes the view's shape.
void load(TileView<L1>& dst, const Global& src, Where where = {});
/// Rows of a row-major matrix to UB (MTE2), and back (MTE3), exact to the byte.
void load(TileView<UB>& dst, const Global& src, Where where = {});
void store(const Global& dst, const TileView<UB>& src, Where where = {});
/// Rows of UB into a view of the cube core's L1 (MTE3), on a chip with that path.
void store(const TileView<L1>& dst, const TileView<UB>& src, Where where = {});
/// Sets all of the tile's capacity to one value (MTE2).
void fill(TileView<L1>& dst, float value, Where where = {});

/// L1 to the cube's operands (MTE1), transposing where the source's layout needs it.
void load(TileView<L0A>& dst, const TileView<L1>& src, Where where = {});
void load(TileView<L0B>& dst, const TileView<L1>& src, Where where = {});
/// A line of bias values (MTE1), or of quant words (FIX, between barriers).
void load(TileView<BT>& dst, const TileView<L1>& src, Where where = {});
void load(TileView<FB>& dst, const TileView<L1>& src, Where where = {});

struct MmadOptions {
  bool accumulate = false;             // add to what the tile holds
  const TileView<BT>* bias = nullptr;  // otherwise start from this row, or from zero
  UnitFlag unit_flag = UnitFlag::off;
};

/// c = a * b, or c += a * b (M). It puts a barrier after an mmad too small to stay in order.
void mmad(TileView<L0C>& c, const TileView<L0A>& a, const TileView<L0B>& b,
          const MmadOptions& options = {}, Where where = {});

struct StoreOptions {
  bool relu = false;
  std::optional<QuantWord> scale{};      // for the whole tile
  const TileView<FB>* scales = nullptr;  // or one for each column
  UnitFlag unit_flag = UnitFlag::off;
};

/// Converts sums to the destination's dtype and writes them (FIX).
void store(const Global& dst, const TileView<L0C>& src, const StoreOptions& options = {},
           Where where = {});
void store(TileView<L1>& dst, const TileView<L0C>& src, const StoreOptions& options = {},
           Where where = {});

/// The same into a view of UB, on a chip with that path: whole to one vector core, or half to each.
/// With a split, `dst` has the shape of one half, and an odd number of rows is rounded up.
void store(const TileView<UB>& dst, int sub_block, const TileView<L0C>& src,
           const StoreOptions& options = {}, Where where = {});
void store(const TileView<UB>& dst, Fixpipe::Split split, const TileView<L0C>& src,
           const StoreOptions& options = {}, Where where = {});

/// Why the fixpipe cannot write this format, with or without the unit flag; or nothing.
std::optional<std::string> store_problem(const Chip& chip, const Format& format, bool unit_flag);

}  // namespace cubesim
