#include "cubesim/sim/check/unwritten_checker.h"

#include "cubesim/sim/check/taint.h"

namespace cubesim {
namespace {

void mix(std::uint64_t& hash, Index value) {
  hash = (hash ^ static_cast<std::uint64_t>(value)) * 0x9E3779B97F4A7C15;
  hash ^= hash >> 29;
}

// Two instructions with the same identity carry the same bytes to the same places.
std::uint64_t identity_of(const Instruction& instruction, const Footprint& footprint) {
  std::uint64_t hash = instruction.code();
  mix(hash, instruction.where.line);
  for (const Access& access : footprint) {
    const Range& range = access.range;
    for (const Index value :
         {range.begin, range.run, range.count, range.stride, static_cast<Index>(access.space)}) {
      mix(hash, value);
    }
  }
  std::visit(
      [&]<class T>(const T& op) {
        if constexpr (requires { op.dtype; }) mix(hash, size_of(op.dtype));
        if constexpr (requires { op.transpose; }) mix(hash, op.transpose);
        if constexpr (std::is_same_v<T, Fixpipe>)
          mix(hash, 2 * static_cast<Index>(op.form) + op.sub_block);
        if constexpr (std::is_same_v<T, Mmad>) {
          for (const Index value : {op.m, op.n, op.k, static_cast<Index>(op.start)})
            mix(hash, value);
        }
      },
      instruction.op);
  return hash;
}

std::optional<Range> first_undefined(const Shadow& shadow, const Range& range) {
  for (Index i = 0; i < range.count; ++i) {
    const Index begin = range.begin + i * range.stride;
    if (const auto bytes = shadow.first_undefined(begin, begin + range.run)) return bytes;
  }
  return std::nullopt;
}

// What an mmad's sums depend on: its footprint, less the padding and with the sums that it keeps.
Footprint inputs_of(const Mmad& op, const Chip& chip) {
  Footprint inputs;
  const auto add = [&](const Address& at, Index run, Index count, Index stride) {
    inputs.push_back(
        {Range::strided(at.offset, run, count, stride), at.region, at.space, Access::Kind::read});
  };
  for (const Span bytes : Cuts(op.k * size_of(op.dtype), kBlockBytes)) {
    const Index block = bytes.begin / kBlockBytes;
    for (const Span rows : Cuts(op.m, kFractalRows))
      add(op.a + op.a_offset(chip, rows.begin, block), bytes.size, rows.size, kBlockBytes);
    add(op.b + op.b_offset(0, block), bytes.size, op.n, kBlockBytes);
  }
  if (op.start == Start::bias) add(op.bias, 4 * op.n, 1, 0);
  for (const Span cols : Cuts(op.start == Start::keep ? op.n : 0, kFractalRows))
    add(op.c + op.c_offset(0, cols.begin / kFractalRows), 4 * cols.size, op.m, kSumRowBytes);
  return inputs;
}

const Access& first_write(const Footprint& footprint) {
  return *std::ranges::find_if(footprint, &Access::writes);
}

}  // namespace

std::optional<std::string> first_unwritten_element(const TensorSpec& spec, const Shadow& shadow,
                                                   const Range& within) {
  const Layout layout = spec.layout();
  const Index size = size_of(spec.dtype());
  for (Index i = 0; i < within.count; ++i) {
    const Index end = within.begin + i * within.stride + within.run;
    for (auto bytes = shadow.first_undefined(end - within.run, end); bytes;
         bytes = shadow.first_undefined(bytes->end(), end)) {
      for (Index element = bytes->begin / size; element * size < bytes->end(); ++element) {
        const Index offset = element % layout.elements();
        const Index row = layout.rows.index_at(offset);
        const Index col = layout.cols.index_at(offset);
        if (row >= layout.rows.extent || col >= layout.cols.extent) continue;
        return spec.index_of(element / layout.elements() * layout.rows.extent + row, col);
      }
    }
  }
  return std::nullopt;
}

void UnwrittenChecker::begin_block(CheckScope& scope, int core) {
  scope_ = &scope;
  core_ = core;
  for (const Space buffer : kBuffers) {
    shadows_[buffer].reset(scope.chip.buffers[buffer]);
    origins_[buffer].clear();
  }
  settled_.clear();
}

Shadow& UnwrittenChecker::shadow_of(const Access& access) {
  if (access.space == GM) return scope_->shadows[access.region]->get();
  return (access.writes() ? target_ : this)->shadows_[access.space];
}

std::uint64_t UnwrittenChecker::state_of(const Footprint& footprint) {
  std::uint64_t versions = 0;
  for (const Access& access : footprint) versions += shadow_of(access).version();
  return versions;
}

void UnwrittenChecker::follow(const Instruction& instruction, const Footprint& footprint,
                              const Site& site) {
  if (!footprint.back().writes()) return report_scalar_read(instruction, footprint, site);
  const Access& written = first_write(footprint);
  if (written.space == GM) return store(instruction, footprint, site);

  const bool reads_gm = footprint.front().space == GM;
  constexpr std::size_t kMaxSettled = 1 << 14;
  if (settled_.size() > kMaxSettled) settled_.clear();
  std::uint64_t& settled = settled_[identity_of(instruction, footprint)];
  if (!reads_gm && settled == state_of(footprint)) return;
  Shadow& dst = shadow_of(written);
  const std::uint64_t before = dst.version();
  carry_undefined(instruction.op, footprint, scope_->chip, shadows_,
                  reads_gm ? &shadow_of(footprint.front()) : nullptr, dst);
  if (dst.version() != before || settled == 0)
    remember(footprint, origin_of(instruction, footprint, site));
  settled = state_of(footprint);
}

Diagnostic::Remark UnwrittenChecker::origin_of(const Instruction& instruction,
                                               const Footprint& footprint, const Site& site) {
  const auto* mmad = std::get_if<Mmad>(&instruction.op);
  const bool reads_dst =
      std::visit([](const auto& op) { return reads_its_destination(op); }, instruction.op);
  for (const Access& access : mmad != nullptr ? inputs_of(*mmad, scope_->chip) : footprint) {
    if ((access.writes() && !reads_dst) || defined(access)) continue;
    const Range bytes = first_undefined(shadow_of(access), access.range).value();
    const auto& carried = origins_[access.space];
    const auto origin = std::find_if(carried.rbegin(), carried.rend(), [&](const Origin& each) {
      return overlap(each.bounds, bytes);
    });
    if (origin != carried.rend()) return origin->remark;
    return {site.where,
            fmt::format("{} reads {}, which {}", instruction.name(),
                        scope_->describe(core_, access.space, access.region, bytes),
                        access.space == L0C
                            ? "no mmad started; one that accumulates needs a first value"
                            : "nothing wrote")};
  }
  return {site.where, "this mmad leaves the sums past its m and n unspecified"};
}

void UnwrittenChecker::remember(const Footprint& footprint, const Diagnostic::Remark& origin) {
  constexpr std::size_t kMaxOrigins = 64;
  const Space space = first_write(footprint).space;
  const Range bounds = bounds_of(footprint, space, true);
  std::vector<Origin>& origins = target_->origins_[space];
  std::erase_if(origins, [&](const Origin& each) { return each.bounds == bounds; });
  if (origins.size() == kMaxOrigins) origins.erase(origins.begin());
  origins.push_back({bounds, origin});
}

void UnwrittenChecker::report_scalar_read(const Instruction& instruction,
                                          const Footprint& footprint, const Site& site) {
  scope_->findings.add(Diagnostic::Kind::unwritten_read, site.where, site.where, [&] {
    const Access& read = footprint.front();
    Diagnostic fault(
        Diagnostic::Kind::unwritten_read, site,
        fmt::format("the scalar unit of {} reads {}, which depends on bytes that nothing wrote",
                    to_string(site.core),
                    scope_->describe(core_, read.space, read.region, read.range)));
    const Diagnostic::Remark origin = origin_of(instruction, footprint, site);
    if (origin.line != site.where.line) fault.notes.push_back(origin);
    fault.fix = "write those bytes first";
    return fault;
  });
}

void UnwrittenChecker::store(const Instruction& instruction, const Footprint& footprint,
                             const Site& site) {
  const Access& written = first_write(footprint);
  const GmRegion& tensor = scope_->tensors[written.region];
  Shadow& shadow = shadow_of(written);
  const auto report_first = [&](auto describe) {
    for (const Access& access : footprint) {
      if (access.space != GM) continue;
      const auto element = first_unwritten_element(tensor.spec, shadow, access.range);
      if (!element) continue;
      scope_->findings.add(Diagnostic::Kind::unwritten_read, site.where, site.where, [&] {
        return describe(fmt::format("{} on {}", instruction.name(), unit_of(site)),
                        tensor.name + *element);
      });
      return;
    }
  };

  if (written.kind == Access::Kind::atomic) {
    report_first([&](const std::string& who, const std::string& element) {
      Diagnostic fault(Diagnostic::Kind::unwritten_read, site,
                       fmt::format("{} atomically updates {}, which nothing wrote", who, element));
      fault.fix = "GM is not zeroed; store a first value, and order it before this update";
      return fault;
    });
  }
  carry_undefined(instruction.op, footprint, scope_->chip, shadows_, nullptr, shadow);
  // A workspace is not a result: its undefined bytes travel on.
  if (tensor.role == GmRegion::Role::workspace && written.kind != Access::Kind::atomic) return;
  report_first([&](const std::string& who, const std::string& element) {
    Diagnostic fault(
        Diagnostic::Kind::unwritten_read, site,
        fmt::format("{} stores {}, which depends on bytes that nothing wrote", who, element));
    fault.notes.push_back(origin_of(instruction, footprint, site));
    fault.fix = "write those bytes first, or store only the valid part";
    return fault;
  });
  for (const Access& access : footprint) {
    if (access.space == GM)
      shadow.define(access.range);  // Report them once, not at each later use.
  }
}

}  // namespace cubesim
