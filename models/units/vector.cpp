#include "cubesim/models/units/vector.h"

#include <cmath>
#include <cstring>

#include "cubesim/models/units/vector_math.h"
#include "cubesim/sim/data/copy.h"
#include "cubesim/sim/isa/lanes.h"
#include "cubesim/sim/isa/vector_table.h"

namespace cubesim::model {
namespace {

// Repeats are computed a batch at a time, which the rules on overlapping operands allow.
constexpr Index kBatchRepeats = 16;
constexpr Index kMaxLanes = 128;

// Room for a batch of lanes of any dtype.
struct alignas(64) Room {
  template <class T>
  T* as() {
    return reinterpret_cast<T*>(bytes.data());
  }
  std::array<std::byte, kBatchRepeats * kMaxLanes * sizeof(float)> bytes;
};

struct Rooms {
  Room a, b, old, out, stored;
};

// Some repeats of an instruction. It moves their lanes between UB and dense arrays, in which lanes
// that are off hold anything.
class Batch {
 public:
  Batch(const Lanes& lanes, Span repeats, std::byte* ub, Room& stored)
      : repeats(repeats),
        count(repeats.size * lanes.width),
        lanes_(lanes),
        ub_(ub),
        stored_(stored) {}

  // The lanes as they are stored. Dense ones are left where they are.
  const std::byte* fetch(const Strided& operand, DType dtype, Room& room) const {
    if (std::byte* in_ub = dense(operand, dtype)) return in_ub;
    for_each_run(operand, dtype,
                 [&](Index in_room, Index room_pitch, std::byte* in_ub, Index pitch, Shape bytes) {
                   copy_rows(&room.bytes[in_room], room_pitch, in_ub, pitch, bytes.rows,
                             bytes.cols);
                 });
    return room.bytes.data();
  }

  // Has `write` make the stored lanes, in UB itself if they are dense there.
  template <class Write>
  void put(const Strided& operand, DType dtype, Write write) const {
    if (std::byte* in_ub = dense(operand, dtype)) return write(in_ub);
    write(stored_.bytes.data());
    for_each_run(operand, dtype,
                 [&](Index in_room, Index room_pitch, std::byte* in_ub, Index pitch, Shape bytes) {
                   copy_rows(in_ub, pitch, &stored_.bytes[in_room], room_pitch, bytes.rows,
                             bytes.cols);
                 });
  }

  // T is float, or int32_t for the sign-extended bits.
  template <class T>
  const T* load(const Strided& operand, DType dtype, Room& room) const {
    if (size_of(dtype) == 4 && is_float(dtype) >= std::is_same_v<T, float>)
      return reinterpret_cast<const T*>(fetch(operand, dtype, room));
    const std::byte* stored = fetch(operand, dtype, stored_);
    if constexpr (std::is_same_v<T, float>) {
      widen(room.as<T>(), stored, dtype, count);
    } else {
      std::copy_n(reinterpret_cast<const std::int16_t*>(stored), count, room.as<T>());
    }
    return room.as<T>();
  }

  void store(const Strided& operand, DType dtype, const float* values, Overflow overflow) const {
    put(operand, dtype, [&](std::byte* stored) { narrow(stored, dtype, values, count, overflow); });
  }
  void store(const Strided& operand, DType dtype, const std::int32_t* values,
             Overflow /*overflow*/) const {
    put(operand, dtype, [&](std::byte* stored) {
      if (size_of(dtype) == 4) {
        std::memmove(stored, values, count * sizeof *values);
      } else {
        std::copy_n(values, count, reinterpret_cast<std::int16_t*>(stored));
      }
    });
  }

  const Span repeats;
  const Index count;

 private:
  std::byte* dense(const Strided& operand, DType dtype) const {
    const bool packed =
        repeats.size == 1 || operand.repeat_stride == blocks_for(lanes_.width, dtype);
    return operand.block_stride == 1 && packed && lanes_.full(repeats)
               ? ub_ + operand.offset(repeats.begin, 0, 1)
               : nullptr;
  }

  template <class Visit>
  void for_each_run(const Strided& operand, DType dtype, Visit visit) const {
    const Index size = size_of(dtype);
    lanes_.for_each_run(repeats, operand, dtype, [&](Span some, Span on) {
      visit(((some.begin - repeats.begin) * lanes_.width + on.begin) * size, lanes_.width * size,
            ub_ + operand.offset(some.begin, on.begin, size), operand.repeat_stride * kBlockBytes,
            Shape{some.size, on.size * size});
    });
  }

  const Lanes& lanes_;
  std::byte* ub_;
  Room& stored_;
};

// Calls visit(batch, rooms). With `one_by_one`, each repeat sees what the one before it wrote.
template <class Visit>
void for_each_batch(const Lanes& lanes, std::byte* ub, bool one_by_one, Visit visit) {
  Rooms rooms;
  for (const Span repeats : Cuts(lanes.repeats, one_by_one ? 1 : kBatchRepeats))
    visit(Batch(lanes, repeats, ub, rooms.stored), rooms);
}

// The scalar operand, as a lane of type T.
template <class T>
T scalar_lane(double scalar, DType dtype) {
  const std::uint64_t bits = bits_of(dtype, scalar);
  if constexpr (std::is_same_v<T, float>) return static_cast<float>(value_of(dtype, &bits));
  return size_of(dtype) == 2 ? static_cast<T>(static_cast<std::int16_t>(bits))
                             : static_cast<T>(static_cast<std::int32_t>(bits));
}

template <class T>
void compute_for(const VectorOp& op, const LaneOperands<T>& operands, Index count) {
  const Index size = size_of(op.dst_dtype());
  if constexpr (std::is_same_v<T, float>) {
    compute(op.op, operands, count, size == 2);
  } else {
    compute(op.op, operands, count, static_cast<int>(8 * size));
  }
}

template <class T>
LaneWalk<T> walk_in(std::byte* ub, const Strided& operand) {
  constexpr Index kLanes = LaneWalk<T>::kBlockLanes;
  return {reinterpret_cast<T*>(ub + operand.address.offset), operand.block_stride * kLanes,
          operand.repeat_stride * kLanes};
}

template <class T>
void compute_lanes(const VectorOp& op, Overflow overflow, std::byte* ub) {
  using enum VectorOpInfo::Operands;
  const VectorOpInfo& row = info(op.op);
  const DType to = op.dst_dtype();
  const T scalar = row.reads(kScalar) ? scalar_lane<T>(op.scalar, op.dtype) : 0;
  const Lanes lanes = lanes_of(op);
  const bool only_moves = row.types == VectorOpInfo::Types::any;
  // Whole repeats of four-byte lanes need no conversion, and are worked on where they lie.
  if (size_of(op.dtype) == 4 && !only_moves && overflow == Overflow::ieee &&
      lanes.full({0, lanes.repeats})) {
    return compute_for<T>(
        op,
        {walk_in<T>(ub, op.dst), walk_in<const T>(ub, op.a),
         walk_in<const T>(ub, row.reads(kB) ? op.b : op.a), walk_in<const T>(ub, op.dst), scalar},
        lanes.repeats * lanes.width);
  }
  for_each_batch(lanes, ub, lanes.revisit(op.dst, to), [&](const Batch& batch, Rooms& rooms) {
    const T* a = row.reads(kA) ? batch.load<T>(op.a, op.dtype, rooms.a) : rooms.a.as<T>();
    if (op.op == VOp::dup) std::fill_n(rooms.a.as<T>(), batch.count, scalar);
    if (only_moves) return batch.store(op.dst, to, a, overflow);
    const T* b = row.reads(kB) ? batch.load<T>(op.b, op.dtype, rooms.b) : a;
    const T* old = row.reads(kDst) ? batch.load<T>(op.dst, to, rooms.old) : a;
    compute_for<T>(op, {{rooms.out.as<T>()}, {a}, {b}, {old}, scalar}, batch.count);
    batch.store(op.dst, to, rooms.out.as<T>(), overflow);
  });
}

// fp32 keeps 24 of an int32's bits, so widening it is itself a rounding.
float round_integer(std::int32_t value, Rounding rounding) {
  const auto nearest = static_cast<float>(value);
  const double error = static_cast<double>(nearest) - value;
  if (error == 0) return nearest;
  const float other = std::nextafter(nearest, error > 0 ? -INFINITY : INFINITY);
  const bool is_tie = static_cast<double>(other) - value == -error;
  const bool goes_up = rounding == Rounding::ceil || (rounding == Rounding::trunc && value < 0) ||
                       (rounding == Rounding::ties_away && value > 0);
  if (rounding == Rounding::ties_away && !is_tie) return nearest;
  return goes_up ? std::max(nearest, other) : std::min(nearest, other);
}

template <class T>
void compare_lanes(const Compare& op, const Lanes& lanes, std::byte* ub) {
  for_each_batch(lanes, ub, false, [&](const Batch& batch, Rooms& rooms) {
    const T* a = batch.load<T>(op.a, op.dtype, rooms.a);
    const T* b = op.with_scalar ? rooms.b.as<T>() : batch.load<T>(op.b, op.dtype, rooms.b);
    if (op.with_scalar)
      std::fill_n(rooms.b.as<T>(), batch.count, scalar_lane<T>(op.scalar, op.dtype));
    // The outcomes that make each relation true: less, equal, greater, unordered.
    constexpr std::array<unsigned, 6> kTruth{0b0001, 0b0100, 0b0011, 0b0110, 0b0010, 0b1101};
    const unsigned truth = kTruth.at(static_cast<std::size_t>(op.relation));
    auto* holds = rooms.out.as<std::uint8_t>();
    std::fill_n(holds, batch.count, 0);
    lanes.for_each_run(batch.repeats, [&](Span repeats, Span on) {
      for (Index first = (repeats.begin - batch.repeats.begin) * lanes.width, left = repeats.size;
           left > 0; --left, first += lanes.width) {
        for (Index i = first + on.begin; i < first + on.end(); ++i) {
          holds[i] = ((a[i] < b[i]    ? 1U
                       : a[i] == b[i] ? 2U
                       : a[i] > b[i]  ? 4U
                                      : 8U) &
                      truth) != 0
                         ? 1
                         : 0;
        }
      }
    });
    std::byte* bits = ub + op.bits.offset + batch.repeats.begin * lanes.width / 8;
    for (Index i = 0; i < batch.count / 8; ++i) {
      std::uint64_t eight = 0;
      std::memcpy(&eight, holds + 8 * i, sizeof eight);
      bits[i] = static_cast<std::byte>(eight * 0x0102'0408'1020'4080 >> 56);
    }
  });
}

// Puts each result's index beside its value, or in its place.
void add_indices(const Reduce& op, const Lanes& lanes, Span repeats, const float* values,
                 const float* winners, const std::byte* stored, std::byte* out) {
  const Index size = size_of(op.dtype);
  for (Index i = 0; i < repeats.size; ++i, out += op.result_bytes()) {
    std::uint32_t lane = 0;
    const auto wins = [&](float value) { return value == winners[i] || std::isnan(value); };
    while (!lanes.on(repeats.begin + i, lane) || !wins(values[i * lanes.width + lane])) ++lane;
    if (op.gives == Reduce::Gives::index) {
      std::memcpy(out, &lane, sizeof lane);
      continue;
    }
    const bool value_first = op.gives == Reduce::Gives::value_index;
    std::memcpy(out + (value_first ? 0 : size), stored + i * size, size);
    std::memcpy(out + (value_first ? size : 0), &lane, size);
  }
}

}  // namespace

void execute(const VectorOp& op, const Modes& modes, const Datapath& /*path*/, std::byte* ub) {
  using Types = VectorOpInfo::Types;
  const Types types = info(op.op).types;
  if (is_float(op.dtype) && types != Types::any && types != Types::bits16)
    return compute_lanes<float>(op, modes.overflow, ub);
  compute_lanes<std::int32_t>(op, modes.overflow, ub);
}

void execute(const Cast& op, const Modes& modes, const Datapath& /*path*/, std::byte* ub) {
  const bool is_directed = op.rounding != Rounding::nearest_even;
  const bool is_scaled = op.from == DType::int32 && op.to == DType::fp16;
  const bool rounds = op.to == DType::fp32 ? op.from == DType::fp32 : is_directed && !is_scaled;
  const Lanes lanes = lanes_of(op);
  for_each_batch(lanes, ub, lanes.revisit(op.dst, op.to), [&](const Batch& batch, Rooms& rooms) {
    if (op.from == DType::fp32 && !rounds)
      return batch.store(op.dst, op.to, batch.load<float>(op.src, op.from, rooms.a),
                         modes.overflow);
    auto* out = rooms.out.as<float>();
    if (op.from == DType::int32 && op.to == DType::fp32 && is_directed) {
      const auto* integers = batch.load<std::int32_t>(op.src, op.from, rooms.a);
      std::transform(integers, integers + batch.count, out,
                     [&](std::int32_t value) { return round_integer(value, op.rounding); });
    } else {
      widen(out, batch.fetch(op.src, op.from, rooms.a), op.from, batch.count);
    }
    if (is_scaled)
      compute(VOp::muls, LaneOperands<float>{{out}, {out}, {out}, {out}, op.scale}, batch.count,
              false);
    if (rounds) round_for(op.to, op.rounding, out, batch.count);
    batch.store(op.dst, op.to, out, op.to == DType::fp32 ? Overflow::ieee : modes.overflow);
  });
}

void execute(const Compare& op, const Modes& /*modes*/, const Datapath& path, std::byte* ub) {
  const Lanes lanes = lanes_of(op, path.chip);
  is_float(op.dtype) ? compare_lanes<float>(op, lanes, ub)
                     : compare_lanes<std::int32_t>(op, lanes, ub);
}

void execute(const Select& op, const Modes& modes, const Datapath& /*path*/, std::byte* ub) {
  using Bits = std::int32_t;
  const Lanes lanes = lanes_of(op);
  for_each_batch(lanes, ub, lanes.revisit(op.dst, op.dtype), [&](const Batch& batch, Rooms& rooms) {
    const auto* a = batch.load<Bits>(op.a, op.dtype, rooms.a);
    const Bits* b = op.with_scalar ? rooms.b.as<Bits>() : batch.load<Bits>(op.b, op.dtype, rooms.b);
    if (op.with_scalar)
      std::fill_n(rooms.b.as<Bits>(), batch.count, scalar_lane<Bits>(op.scalar, op.dtype));
    auto* out = rooms.out.as<Bits>();
    lanes.for_each_run(batch.repeats, [&](Span repeats, Span on) {
      for (Index repeat = repeats.begin; repeat < repeats.end(); ++repeat) {
        const std::byte* bits = ub + op.bits.offset + (op.same_bits ? 0 : repeat * lanes.width / 8);
        const Index first = (repeat - batch.repeats.begin) * lanes.width;
        for (Index lane = on.begin; lane < on.end(); ++lane) {
          const Bits picks_a = -(static_cast<Bits>(bits[lane >> 3]) >> (lane & 7) & 1);
          out[first + lane] = (a[first + lane] & picks_a) | (b[first + lane] & ~picks_a);
        }
      }
    });
    batch.store(op.dst, op.dtype, out, modes.overflow);
  });
}

void execute(const Reduce& op, const Modes& modes, const Datapath& path, std::byte* ub) {
  const Lanes lanes = lanes_of(op);
  const float neutral = op.kind == Reduce::Kind::sum   ? 0
                        : op.kind == Reduce::Kind::max ? -INFINITY
                                                       : INFINITY;
  for_each_batch(lanes, ub, false, [&](const Batch& batch, Rooms& rooms) {
    const auto* values = batch.load<float>(op.src, op.dtype, rooms.a);
    const float* level = values;
    auto* next = rooms.out.as<float>();
    if (!lanes.full(batch.repeats)) {
      auto* masked = rooms.b.as<float>();
      std::fill_n(masked, batch.count, neutral);
      lanes.for_each_run(batch.repeats, [&](Span repeats, Span on) {
        for (Index i = repeats.begin - batch.repeats.begin, end = i + repeats.size; i < end; ++i) {
          std::copy_n(values + i * lanes.width + on.begin, on.size,
                      masked + i * lanes.width + on.begin);
        }
      });
      level = masked;
    }
    const Index results = batch.count / op.group_lanes();
    std::byte* stored = rooms.old.bytes.data();
    for (Index count = batch.count / 2; count >= results; count /= 2, level = next) {
      reduce_pairs(op.kind, next, level, count);
      if (count > results && (op.kind != Reduce::Kind::sum || op.dtype == DType::fp32)) continue;
      narrow(stored, op.dtype, next, count,
             op.kind == Reduce::Kind::sum ? modes.overflow : Overflow::ieee);
      if (count > results) widen(next, stored, op.dtype, count);
    }
    if (op.gives != Reduce::Gives::value) {
      add_indices(op, lanes, batch.repeats, values, level, stored, rooms.b.bytes.data());
      stored = rooms.b.bytes.data();
    }
    const Index pitch = op.dst_stride * op.repeat_bytes();
    for_each_result(
        op, lanes, batch.repeats, path.chip.vector.register_based, [&](Span repeats, Span some) {
          const Index first = some.begin * op.result_bytes();
          copy_rows(ub + op.dst.offset + repeats.begin * pitch + first, pitch,
                    stored + (repeats.begin - batch.repeats.begin) * op.repeat_bytes() + first,
                    op.repeat_bytes(), repeats.size, some.size * op.result_bytes());
        });
  });
}

void execute(const Gather& op, const Modes& /*modes*/, const Datapath& /*path*/, std::byte* ub) {
  const Lanes lanes = lanes_of(op);
  const Index size = size_of(op.dtype);
  const Index step = op.blocks ? c0(op.dtype) : 1;
  const auto* offsets = reinterpret_cast<const std::uint32_t*>(ub + op.offsets.offset);
  const auto gather = [&](auto unit) {
    lanes.for_each_run({0, lanes.repeats}, [&](Span repeats, Span on) {
      for (Index repeat = repeats.begin; repeat < repeats.end(); ++repeat) {
        for (Index lane = on.begin; lane < on.end(); lane += step) {
          const Index offset = offsets[(repeat * lanes.width + lane) * size / unit];
          if (offset % unit != 0 || offset + unit > op.table_bytes) {
            illegal(
                "lane {} of repeat {} has the offset {}, but it must be a multiple of {} inside "
                "the table of {} B",
                lane, repeat, offset, unit(), op.table_bytes);
          }
          std::memcpy(ub + op.dst.offset(repeat, lane, size), ub + op.table.offset + offset, unit);
        }
      }
    });
  };
  if (op.blocks) return gather(std::integral_constant<Index, kBlockBytes>{});
  size == 2 ? gather(std::integral_constant<Index, 2>{})
            : gather(std::integral_constant<Index, 4>{});
}

}  // namespace cubesim::model
