#include "cubesim/sim/trace/findings.h"

#include <fmt/format.h>

#include <functional>

#include "cubesim/sim/support/text.h"

namespace cubesim::trace {
namespace {

constexpr double kSmallestGain = 0.02;  // of the run

// The cycles that a fix would take off one slice's time in its pipe.
using Saving = std::function<double(const Slice&, const Operation&)>;

// Time on the critical path, and the operations that it is put down to.
struct Blame {
  void add(int operation, double cycles) {
    if (cycles <= 0) return;
    by_operation[operation] += cycles;
    total += cycles;
  }
  // The costliest operation of the costliest line.
  const Operation& worst(const Trace& trace) const {
    std::map<std::string_view, double> by_line;
    for (const auto& [operation, cycles] : by_operation)
      by_line[trace.operations[operation].code] += cycles;
    return trace.operations[std::ranges::max_element(by_operation, {}, [&](const auto& entry) {
                              return std::pair(by_line[trace.operations[entry.first].code],
                                               entry.second);
                            })->first];
  }

  std::map<int, double> by_operation;
  double total = 0;
};

std::string_view buffer_of(std::string_view place) { return place.substr(0, place.find(' ')); }

class Finder {
 public:
  explicit Finder(const Analysis& analysis)
      : analysis_(analysis), trace_(analysis.trace), report_(trace_.report) {
    for (const Step& step : analysis.path) {
      if (step.slice != nullptr) on_cores_ += static_cast<double>(step.cycles.size);
    }
  }

  std::vector<Finding> find() {
    if (on_cores_ == 0) return {};
    find_single_buffers();
    find_bad_bursts();
    find_bank_conflicts();
    find_thrash();
    // More cores do not help where the links set the time.
    if (trace_.describe_selection().empty() && report_.link_bytes == 0) find_idle_cores();
    std::ranges::stable_sort(findings_, std::greater{}, &Finding::gain);
    return std::move(findings_);
  }

 private:
  // The share of the run that the trace keeps.
  double kept() const {
    return static_cast<double>(trace_.span().size) / static_cast<double>(report_.cycles);
  }

  // The most that any fix can gain, if it saves so much in the pipes and leaves this HBM traffic.
  double headroom(const Saving& saving, Index hbm_bytes) const {
    double floor = kept() * trace_.chip.hbm_cycles(hbm_bytes);
    for (const Core& core : trace_.cores) {
      for (const std::vector<Slice>& lane : core.lanes) {
        double occupied = 0;
        for (const Slice& slice : lane) {
          const Operation& operation = trace_.operation_of(slice);
          if (operation.kind != Operation::Kind::work) continue;
          const auto held = static_cast<double>(slice.free - slice.start);
          occupied += saving ? std::max(held - saving(slice, operation), 0.0) : held;
        }
        floor = std::max(floor, occupied);
      }
    }
    return on_cores_ - floor;
  }

  bool matters(double gain) const {
    return gain >= 1 && gain >= kSmallestGain * static_cast<double>(trace_.span().size);
  }

  void add(Finding finding, double gain) {
    finding.gain = static_cast<Cycles>(gain);
    if (matters(gain)) findings_.push_back(std::move(finding));
  }

  template <class Describe>
  void add_saving(const Saving& saving, Index hbm_bytes, Describe describe) {
    Blame blame;
    for (const Step& step : analysis_.path) {
      if (step.kind != Step::Kind::work) continue;
      blame.add(step.slice->operation,
                std::min(saving(*step.slice, trace_.operation_of(*step.slice)),
                         static_cast<double>(step.cycles.size)));
    }
    if (!matters(blame.total)) return;
    const Operation& worst = blame.worst(trace_);
    Finding finding = describe(worst);
    finding.code = worst.code;
    add(std::move(finding), std::min(blame.total, headroom(saving, hbm_bytes)));
  }

  // A copy that asks for less also waits less for its share of L2.
  static double burst_saving(const Slice& slice) {
    const Cycles held = slice.free - slice.start;
    return static_cast<double>(slice.wasted) * static_cast<double>(held) /
           static_cast<double>(std::max({held - slice.stalled, slice.wasted, Cycles{1}}));
  }

  void find_bad_bursts() {
    const Index line = trace_.chip.request_bytes;
    const auto saving_if = [line](bool misaligned) {
      return [=](const Slice& slice, const Operation& copy) -> double {
        if (!copy.uses_gm() || copy.misaligned != misaligned) return 0;
        // Wider rows would also spread the latency over more bytes.
        const bool is_one_short_row = copy.bytes == copy.burst && copy.burst < line;
        return burst_saving(slice) +
               (is_one_short_row ? static_cast<double>(slice.end - slice.free) : 0);
      };
    };
    const auto tensor = [](const Operation& copy) {
      return copy.src.starts_with("GM") ? "reads " + copy.src : "writes " + copy.dst;
    };
    add_saving(saving_if(false), report_.hbm_bytes, [&](const Operation& copy) {
      if (copy.burst >= line) {
        return Finding{"small_copies",
                       fmt::format("Small copies: {} {} only {} B at a time.", copy.name,
                                   tensor(copy), copy.bytes),
                       "Move more with each instruction: use a larger tile."};
      }
      return Finding{
          "short_bursts",
          fmt::format("Short bursts: {} {} in bursts of {} B.", copy.name, tensor(copy),
                      copy.burst),
          fmt::format("Widen the tile, so that each of its rows has {} B or more of GM.", line)};
    });
    add_saving(saving_if(true), report_.hbm_bytes, [&](const Operation& copy) {
      return Finding{
          "misaligned_rows",
          fmt::format("Misaligned rows: {} {} in rows of {} B that start between boundaries.",
                      copy.name, tensor(copy), copy.burst),
          fmt::format("Pad the tensor's rows, and cut its tiles, at multiples of {} B.", line)};
    });
  }

  void find_bank_conflicts() {
    add_saving(
        [](const Slice& slice, const Operation& operation) {
          return operation.uses_gm() ? 0 : static_cast<double>(slice.wasted);
        },
        report_.hbm_bytes,
        [](const Operation& operation) {
          return Finding{
              "bank_conflicts",
              fmt::format("Bank conflicts: the operands of {} ({} to {}) meet in the same banks.",
                          operation.name, operation.src.empty() ? "a scalar" : operation.src,
                          operation.dst),
              "Move one source by 256 B, and keep block strides from being multiples of 4."};
        });
  }

  void find_thrash() {
    const Index refetched = std::min(trace_.traffic.refetched_bytes, report_.hbm_bytes);
    add_saving(
        [](const Slice& slice, const Operation& /*operation*/) {
          return slice.refetched > 0 ? static_cast<double>(slice.stalled) : 0;
        },
        report_.hbm_bytes - refetched,
        [&](const Operation& copy) {
          return Finding{
              "l2_thrash",
              fmt::format("L2 thrash: {} of the {} of HBM traffic is data that L2 had "
                          "held and evicted, above all {}.",
                          format_bytes(refetched), format_bytes(report_.hbm_bytes), copy.src),
              fmt::format("Order the tiles so that what is read again fits in L2's {}, "
                          "for example with a swizzle.",
                          format_bytes(trace_.chip.l2_bytes))};
        });
  }

  // Whether the last instruction to do the same job wrote the same tile: a second stage would
  // have taken its turn.
  bool has_one_stage(const Step& step) const {
    constexpr Index kLookBack = 4096;
    const Operation& write = trace_.operation_of(*step.slice);
    const Index place = step.slice - trace_.cores[step.core].lanes[step.pipe].data();
    for (Index back = 1; back <= std::min(place, kLookBack); ++back) {
      const Operation& earlier = trace_.operation_of(*(step.slice - back));
      if (earlier.name == write.name && buffer_of(earlier.dst) == buffer_of(write.dst) &&
          (!write.uses_gm() || earlier.src == write.src))
        return earlier.dst == write.dst;
    }
    return false;
  }

  // Whether `write` had to wait for `read` to be through with the only stage of a tile.
  bool reuses(const Step& write, const Step& read) const {
    const std::string& tile = trace_.operation_of(*write.slice).dst;
    const auto is_it = [&](std::string_view source) {
      // A pipe mostly waits for all its tiles at once. The vector unit also has scratch tiles.
      return write.pipe == Pipe::V ? source == tile : buffer_of(source) == buffer_of(tile);
    };
    return buffer_of(tile) != "GM" &&
           std::ranges::any_of(split(trace_.operation_of(*read.slice).src, ','), is_it) &&
           has_one_stage(write);
  }

  // Since the last work of its pipe.
  double idle_before(const Step& step) const {
    const Slice* const first = trace_.cores[step.core].lanes[step.pipe].data();
    for (const Slice* slice = step.slice; slice != first;) {
      if (--slice; trace_.operation_of(*slice).kind == Operation::Kind::work)
        return static_cast<double>(step.cycles.begin - slice->free);
    }
    return 0;
  }

  std::map<std::string_view, Blame> waits_for_one_stage() const {
    std::map<std::string_view, Blame> by_buffer;
    const Step* previous = nullptr;
    const Step* reader = nullptr;  // the work before the path came to this pipe
    double idle = 0;
    for (const Step& step : analysis_.path) {
      if (step.kind != Step::Kind::work) continue;
      if (previous != nullptr && (previous->pipe != step.pipe || previous->core != step.core)) {
        reader = previous;
        idle = idle_before(step);
      }
      previous = &step;
      if (reader == nullptr || !reuses(step, *reader)) continue;
      by_buffer[buffer_of(trace_.operation_of(*step.slice).dst)].add(step.slice->operation, idle);
      reader = nullptr;
    }
    return by_buffer;
  }

  void find_single_buffers() {
    for (const auto& [buffer, blame] : waits_for_one_stage()) {
      if (!matters(blame.total)) continue;
      const Operation& write = blame.worst(trace_);
      const double gain = std::min(blame.total, headroom({}, report_.hbm_bytes));
      if (buffer == name(L0C)) {
        add({"exposed_write_out",
             fmt::format("Exposed write-out: the cube waits while the fixpipe empties {}.",
                         write.dst),
             "Give L0C two stages, with a smaller tile. The unit flag hides only a part.",
             write.code},
            gain);
        continue;
      }
      add({"single_buffering",
           fmt::format("Single buffering: {} has one stage, so {} cannot refill it until it has "
                       "been read.",
                       write.dst, write.name),
           fmt::format("Give the tiles in {} two stages, so that one is filled while the other is "
                       "read.",
                       buffer),
           write.code},
          gain);
    }
  }

  void find_idle_cores() {
    const Balance& balance = analysis_.balance;
    const double even = std::max({static_cast<double>(balance.mean * balance.working) /
                                      static_cast<double>(balance.available),
                                  trace_.chip.hbm_cycles(report_.hbm_bytes),
                                  trace_.chip.l2_cycles(report_.gm_bytes)});
    const double gain = static_cast<double>(balance.longest) - even;
    const std::string& code = analysis_.lines.front().code;
    if (balance.working < balance.available) {
      return add({"idle_cores",
                  fmt::format("Idle cores: only {} of the {} have work.", balance.working,
                              balance.available),
                  "Launch on every core, and cut the work into at least as many tiles.", code},
                 gain);
    }
    add({"imbalance",
         fmt::format("Uneven work: the slowest core takes {:.2f} us, and the mean is {:.2f} us.",
                     trace_.microseconds(balance.longest), trace_.microseconds(balance.mean)),
         fmt::format("Choose a tile that makes the count of tiles a multiple of {}.",
                     balance.available),
         code},
        gain);
  }

  const Analysis& analysis_;
  const Trace& trace_;
  const Report& report_;
  double on_cores_ = 0;  // the critical path, without launches and what was left out
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> find_losses(const Analysis& analysis) { return Finder(analysis).find(); }

}  // namespace cubesim::trace
