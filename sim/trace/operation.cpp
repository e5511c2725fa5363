#include "cubesim/sim/trace/operation.h"

#include <fmt/format.h>

#include "cubesim/sim/isa/lanes.h"

namespace cubesim::trace {
namespace {

// The numbers in an instruction that the trace shows.
struct Extents {
  std::array<Index, 3> sizes{};
  int rank = 0;
  std::optional<DType> dtype{};
  Index elements = 0;
};

template <class T>
Extents extents_of(const T& op) {
  if constexpr (std::is_base_of_v<Flag, T>) {
    return {{static_cast<Index>(op.from), static_cast<Index>(op.to), op.id}};
  } else if constexpr (std::is_same_v<T, CrossSet>) {
    return {{op.id, op.rank, static_cast<Index>(op.mode)}};
  } else if constexpr (std::is_same_v<T, CrossWait>) {
    return {{op.id, op.rank}};
  } else if constexpr (std::is_same_v<T, Mmad>) {
    return {{op.m, op.n, op.k}, 3, op.dtype};
  } else if constexpr (std::is_same_v<T, Fixpipe>) {
    return {{op.rows, op.cols}, 2, op.to};
  } else if constexpr (std::is_same_v<T, NdToNz>) {
    return {{op.rows * op.matrices, op.cols}, 2, op.dtype};
  } else if constexpr (std::is_same_v<T, Img2col>) {
    return {{op.m_extent, op.k_extent}, 2, op.dtype};
  } else if constexpr (std::is_same_v<T, Load2dV2>) {
    return {{op.m_steps * kFractalRows, op.k_steps * c0(op.dtype)}, 2, op.dtype};
  } else if constexpr (std::is_same_v<T, Load2d>) {
    return {{op.repeats, kFractalRows, c0(op.dtype)}, 3, op.dtype};
  } else if constexpr (std::is_same_v<T, LoadTransposed>) {
    const Index side = std::max(kFractalRows, c0(op.dtype));
    return {{op.repeats, side, side}, 3, op.dtype};
  } else if constexpr (std::is_same_v<T, BlockCopy>) {
    return {{op.bursts, op.blocks * kBlockBytes}, 2};
  } else if constexpr (std::is_same_v<T, PaddedCopy>) {
    return {{op.bursts, op.bytes}, 2};
  } else if constexpr (Masked<T>) {
    DType dtype{};
    if constexpr (std::is_same_v<T, Cast>) {
      dtype = op.wider();
    } else if constexpr (std::is_same_v<T, VectorOp>) {
      dtype = op.dst_dtype();
    } else {
      dtype = op.dtype;
    }
    const Lanes lanes(dtype, op.repeats, op.mask);
    return {{lanes.repeats, lanes.reach()},
            2,
            dtype,
            op.mask.counts ? op.mask.count : lanes.repeats * lanes.reach()};
  } else {
    return {};
  }
}

Extents extents_of(const Op& op) {
  return std::visit([](const auto& held) { return extents_of(held); }, op);
}

std::string flag_of(const Op& op) {
  return std::visit(
      []<class T>(const T& held) -> std::string {
        if constexpr (std::is_base_of_v<Flag, T>) return to_string(held);
        if constexpr (std::is_same_v<T, CrossSet> || std::is_same_v<T, CrossWait>)
          return flag_name(held);
        return "";
      },
      op);
}

// Tensors start on a boundary of L2's lines, so their own offsets tell.
bool is_misaligned(const Range& range, Index sector) {
  const Index slack = round_up(range.run, sector) - range.run;
  const auto straddles = [&](Index begin) { return (begin & (sector - 1)) > slack; };
  if (straddles(range.begin)) return true;
  if ((range.stride & (sector - 1)) == 0) return false;
  for (Index i = 1; i < std::min(range.count, sector); ++i) {
    if (straddles(range.begin + i * range.stride)) return true;
  }
  return false;
}

std::string_view tile_name(const Event& event, const Access& access) {
  if (access.space == GM) return event.tensors[access.region].name;
  if (access.region >= std::ssize(event.tile_names)) return "";
  return event.tile_names[access.region];
}

std::string places(const Event& event, bool written) {
  std::vector<std::string> names;
  const Access* last = nullptr;
  for (const Access& access : event.footprint) {
    if (access.writes() != written) continue;
    if (last != nullptr && last->space == access.space && last->region == access.region) continue;
    last = &access;
    const std::string_view tile = tile_name(event, access);
    std::string text = tile.empty()
                           ? fmt::format("{} {:#x}", name(access.space), access.range.begin)
                           : fmt::format("{} {}", name(access.space), tile);
    if (std::ranges::find(names, text) == names.end()) names.push_back(std::move(text));
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

std::uint64_t mix(std::uint64_t digest, Index value) {
  const std::uint64_t product = (digest ^ static_cast<std::uint64_t>(value)) * 0x9E3779B97F4A7C15;
  return product ^ (product >> 29);
}

}  // namespace

OperationKey::OperationKey(const Event& event, Index sector_bytes)
    : file(event.instruction.where.file),
      line(event.instruction.where.line),
      code(static_cast<std::uint32_t>(event.instruction.code())) {
  const Extents extents = extents_of(event.instruction.op);
  operands = mix(1, extents.dtype ? 1 + static_cast<Index>(*extents.dtype) : 0);
  for (const Index size : extents.sizes) operands = mix(operands, size);
  operands = mix(operands, extents.elements);
  const Access* last = nullptr;
  for (const Access& access : event.footprint) {
    const Range& range = access.range;
    // Each core numbers its tiles in its own order.
    if (access.space != GM &&
        (last == nullptr || last->region != access.region || last->space == GM)) {
      for (const char letter : tile_name(event, access)) operands = 31 * operands + letter;
    }
    last = &access;
    operands = mix(operands, access.region * kSpaces + static_cast<int>(access.space));
    operands = mix(mix(operands, range.run), range.count);
    operands = mix(operands, access.space != GM                   ? range.begin
                             : is_misaligned(range, sector_bytes) ? 1
                                                                  : 0);
  }
}

std::size_t OperationKey::Hash::operator()(const OperationKey& key) const {
  return mix(key.operands, key.line);
}

Operation describe(const Event& event, Index sector_bytes) {
  const Instruction& instruction = event.instruction;
  const Extents extents = extents_of(instruction.op);
  Operation operation{.name = std::string(instruction.name()),
                      .code = fmt::format("{}:{}", instruction.where.file, instruction.where.line),
                      .flag = flag_of(instruction.op),
                      .src = places(event, false),
                      .dst = places(event, true),
                      .elements = extents.elements};
  if (extents.rank > 0) {
    operation.shape = fmt::format(
        "{} {}", fmt::join(extents.sizes.begin(), extents.sizes.begin() + extents.rank, "x"),
        extents.dtype ? name(*extents.dtype) : "B");
  }
  for (const Access& access : event.footprint) {
    // A scalar read writes nothing, and counts what it reads.
    if (access.writes() || !event.footprint.back().writes())
      operation.bytes += access.range.bytes();
    if (access.space != GM || event.pipe == Pipe::S) continue;
    operation.burst = std::max(operation.burst, access.range.run);
    operation.misaligned = operation.misaligned || is_misaligned(access.range, sector_bytes);
  }
  // Rows that are rearranged are moved one by one, even where they lie end to end.
  if (const auto* convert = std::get_if<NdToNz>(&instruction.op))
    operation.burst = convert->cols * size_of(convert->dtype);
  if (const auto* drain = std::get_if<Fixpipe>(&instruction.op);
      drain && drain->form == Fixpipe::Form::nd)
    operation.burst = std::min(operation.burst, drain->cols * size_of(drain->to));
  operation.kind = kind_of(operation.name, operation.bytes);
  return operation;
}

void note_tiles(const Event& event, std::vector<TileUse>& tiles) {
  for (const Access& access : event.footprint) {
    if (access.space == GM) continue;
    const std::string_view name = tile_name(event, access);
    Index begin = access.range.begin;
    Index end = access.range.end();
    // Bytes of no tile are joined only where they touch.
    std::erase_if(tiles, [&](const TileUse& use) {
      if (use.buffer != access.space || use.name != name) return false;
      if (name.empty() && (use.bytes.end() < begin || end < use.bytes.begin)) return false;
      begin = std::min(begin, use.bytes.begin);
      end = std::max(end, use.bytes.end());
      return true;
    });
    tiles.push_back({access.space, std::string(name), {begin, end - begin}});
  }
}

void add_arithmetic(Trace& trace, const Event& event, const Chip& chip) {
  const auto add = [](Arithmetic& sum, Index operations, double per_cycle) {
    sum.operations += static_cast<double>(operations);
    sum.peak_cycles += static_cast<double>(operations) / per_cycle;
  };
  if (const auto* mmad = std::get_if<Mmad>(&event.instruction.op)) {
    add(trace.cube, 2 * mmad->m * mmad->n * mmad->k,
        chip.peak_flops_per_cycle(mmad->dtype, event.instruction.modes.hf32 != Hf32::off));
  } else if (event.pipe == Pipe::V) {
    const Extents extents = extents_of(event.instruction.op);
    if (extents.dtype)
      add(trace.vector, extents.elements,
          static_cast<double>(lanes_of(*extents.dtype) * chip.vector_cores()));
  }
}

Operation::Kind kind_of(std::string_view name, Index bytes) {
  using enum Operation::Kind;
  if (name == SetFlag::kName || name == CrossSet::kName) return set;
  if (name == WaitFlag::kName || name == CrossWait::kName) return wait;
  if (name == Barrier::kName) return barrier;
  if (name == BarrierAll::kName) return barrier_all;
  return bytes > 0 ? work : other;
}

}  // namespace cubesim::trace
