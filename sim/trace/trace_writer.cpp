#include "cubesim/sim/trace/trace_writer.h"

#include <fmt/format.h>

#include <cmath>
#include <filesystem>
#include <set>
#include <unordered_map>

#include "cubesim/sim/support/input_file.h"
#include "cubesim/sim/support/text_stream.h"
#include "cubesim/sim/trace/json.h"
#include "cubesim/sim/trace/operation.h"
#include "cubesim/sim/trace/traffic.h"
#include "cubesim/sim/trace/trailer.h"

namespace cubesim {
namespace {

using namespace std::string_view_literals;

using Record = TextStream::Record;

constexpr std::size_t kMaxNumbersAndKeys = 1024;  // bytes, in one event

struct Nanoseconds {
  Index count;
};

// In microseconds.
[[gnu::always_inline]] inline Record& operator<<(Record& out, Nanoseconds time) {
  const auto rest = static_cast<unsigned>(time.count % 1000);
  const auto digit = [&](unsigned unit) { return static_cast<char>('0' + rest / unit % 10); };
  const std::array<char, 4> fraction{'.', digit(100), digit(10), digit(1)};
  return out << time.count / 1000 << std::string_view(fraction.data(), fraction.size());
}

// A slice's name, and the start of its arguments.
std::string text_of(const trace::Operation& operation) {
  std::string text = fmt::format(R"(,"name":"{}","args":{{"code":{})", operation.name,
                                 json_string(operation.code));
  const auto add_text = [&](std::string_view key, const std::string& value) {
    if (!value.empty()) text += fmt::format(R"(,"{}":{})", key, json_string(value));
  };
  const auto add_count = [&](std::string_view key, Index value) {
    if (value > 0) text += fmt::format(R"(,"{}":{})", key, value);
  };
  add_text("flag", operation.flag);
  add_text("src", operation.src);
  add_text("dst", operation.dst);
  add_text("shape", operation.shape);
  add_count("bytes", operation.bytes);
  add_count("elements", operation.elements);
  add_count("burst", operation.burst);
  if (operation.misaligned) text += R"(,"misaligned":true)";
  return text + R"(,"seq":)";
}

}  // namespace

class TraceWriter::State {
 public:
  State(std::string path, const Chip& chip, Options options)
      : out_(std::move(path)),
        options_(std::move(options)),
        ns_per_cycle_(1000 / chip.clock_mhz),
        chip_(chip) {
    for (const Span some : options_.selection.cores) {
      if (some.end() <= chip.cube_cores) continue;
      refuse("cannot trace core {}: {} has cores 0 to {}, each with its two vector cores",
             some.end() - 1, chip.name, chip.cube_cores - 1);
    }
    facts_.selection = options_.selection;
    begin_launch(1);
    out_ << trace::kOpening << "\n";
    out_ << R"({"pid":0,"tid":0,"ph":"M","name":"process_name","args":{"name":"Traffic"}})";
  }

  void begin_launch(Index ranks) {
    ranks_ = ranks;
    const auto count = static_cast<double>(ranks);
    facts_.chip = {chip_.clock_mhz,
                   chip_.cube_cores,
                   count * chip_.hbm.gb_per_s * chip_.hbm.efficiency,
                   count * chip_.l2.gb_per_s * chip_.l2.efficiency,
                   chip_.l2.bytes,
                   chip_.largest_request_bytes(),
                   chip_.scalar.queue_depth};
    cores_.resize(
        std::max<std::size_t>(cores_.size(), ranks * chip_.cube_cores * kCoresPerCluster));
    for (int rank = 0, i = 0; rank < ranks; ++rank) {
      for (int pid = 1; pid <= chip_.cube_cores * kCoresPerCluster; ++pid, ++i) {
        cores_[i].id = trace::core_of(rank * trace::kPidsPerRank + pid);
        cores_[i].is_kept = options_.selection.keeps(cores_[i].id);
      }
    }
  }

  void record(const Event& event) {
    last_end_ = std::max(last_end_, event.end);
    if (!event.footprint.empty() && event.pipe != Pipe::S &&
        (event.footprint.front().space == GM || event.footprint.back().space == GM))
      trace::add_traffic(facts_.traffic, event);
    if (!event.footprint.empty()) trace::add_arithmetic(facts_, event, chip_);
    if (!core_of(event.core).is_kept || !in_window(event.start, event.end)) return;

    Lane& lane = lane_of(event.core, event.pipe);
    write_held(lane, event.start);
    lane.held = {&text_for(event), event.start,        event.free,  event.end,
                 event.serial,     event.issued_after, event.after, event.losses};
    if (event.end == event.free) write_held(lane, event.end);
    if (event.after.serial != 0 && event.footprint.empty()) write_arrow(event, lane);
  }

  void end_block(CoreId id, const BlockRun& block) {
    Core& core = core_of(id);
    if (core.is_kept) core.blocks.push_back(block);
  }

  void finish(const Report& report) {
    facts_.report = report;
    facts_.report.cycles = std::max(report.cycles, last_end_);
    for (Core& core : cores_) {
      for (Lane& lane : core.lanes) write_held(lane, lane.held.end);
      if (core.is_named || !core.blocks.empty())
        facts_.cores.push_back({core.id, "", std::move(core.blocks), {}});
    }
    for (const Diagnostic& fault : report.diagnostics) {
      const std::string& prefix = lane_of(fault.core, fault.pipe).prefix;
      const std::string message = json_string(to_string(fault));
      Record event(out_, message.size() + kMaxNumbersAndKeys);
      event << prefix << R"(i","s":"p","cat":"fault","name":"fault: )" << name(fault.kind)
            << R"(","args":{"message":)" << message << R"(},"ts":)" << nanoseconds(fault.cycle)
            << "}";
    }
    write_counter("HBM", facts_.traffic.hbm);
    write_counter("L2 reads", facts_.traffic.l2_read);
    write_counter("L2 writes", facts_.traffic.l2_write);
    if (options_.with_sources) gather_sources();
    out_ << "\n],\n\"cubesim\":" << trace::write_trailer(facts_) << "}\n";
    out_.commit();
  }

 private:
  // A slice is held back until the next one's start tells where it must stop.
  struct Held {
    const std::string* text = nullptr;
    Cycles start = 0, free = 0, end = 0;
    Serial serial = 0, issued_after = 0;
    Cause after;
    Losses losses;
  };
  struct Lane {
    int pid = 0;
    std::string prefix;  // of its events, up to their phase; empty before its first use
    Held held;
  };
  struct Core {
    CoreId id;
    bool is_kept = false;
    bool is_named = false;
    PerPipe<Lane> lanes;
    std::vector<BlockRun> blocks;
  };

  Core& core_of(CoreId id) {
    return cores_[id.rank * chip_.cube_cores * kCoresPerCluster +
                  trace::pid_of({id.kind, id.index}) - 1];
  }

  bool in_window(Cycles start, Cycles end) const {
    const std::optional<Span>& window = options_.selection.window;
    return !window || (start < window->end() && end > window->begin);
  }

  // Viewers count whole nanoseconds. Rounding both ends here keeps neighbours from overlapping.
  Nanoseconds nanoseconds(Cycles cycles) const {
    return {std::llrint(static_cast<double>(cycles) * ns_per_cycle_)};
  }

  const std::string& text_for(const Event& event) {
    constexpr std::size_t kMaxTexts = 1 << 16;
    const trace::OperationKey key(event, chip_.l2.sector_bytes);
    if (const auto known = texts_.find(key); known != texts_.end()) return known->second;
    if (texts_.size() >= kMaxTexts) {
      std::set<const std::string*> held;
      for (const Core& core : cores_) {
        for (const Lane& lane : core.lanes) held.insert(lane.held.text);
      }
      std::erase_if(texts_, [&](const auto& entry) { return !held.contains(&entry.second); });
    }
    trace::note_tiles(event, facts_.tiles);
    files_.insert(key.file);
    return texts_[key] = text_of(trace::describe(event, chip_.l2.sector_bytes));
  }

  Lane& lane_of(CoreId id, Pipe pipe) {
    const int pid = trace::pid_of(id);
    Lane& lane = core_of(id).lanes[pipe];
    if (!lane.prefix.empty()) [[likely]]
      return lane;
    const int tid = trace::tid_of(pid, pipe);
    lane.pid = pid;
    lane.prefix = fmt::format(",\n{{\"pid\":{},\"tid\":{},\"ph\":\"", pid, tid);
    const auto describe = [&](std::string_view what, std::string_view name, int order) {
      out_ << fmt::format(R"({0}M","name":"{1}_name","args":{{"name":"{2}"}}}})"
                          R"({0}M","name":"{1}_sort_index","args":{{"sort_index":{3}}}}})",
                          lane.prefix, what, name, order);
    };
    if (!std::exchange(core_of(id).is_named, true))
      describe("process", trace::process_name(id, ranks_), pid);
    describe("thread", trace::kLaneNames[pipe], tid);
    return lane;
  }

  void write_held(Lane& lane, Cycles stop) {
    const Held& slice = lane.held;
    if (slice.text == nullptr) return;
    const Nanoseconds start = nanoseconds(slice.start);
    Record event(out_, slice.text->size() + kMaxNumbersAndKeys);
    event << lane.prefix << R"(X","ts":)"sv << start << R"(,"dur":)"sv
          << Nanoseconds{nanoseconds(std::min(slice.end, stop)).count - start.count} << *slice.text
          << slice.serial << R"(,"start":)"sv << slice.start << R"(,"end":)"sv << slice.end;
    if (slice.free != slice.end) event << R"(,"free":)"sv << slice.free;
    if (slice.issued_after >= 0) event << R"(,"issued_after":)"sv << slice.issued_after;
    if (slice.after.serial != 0) {
      event << R"(,"after":)"sv << slice.after.serial;
      const int pid = trace::pid_of(slice.after.core);
      if (pid != lane.pid) event << R"(,"after_pid":)"sv << pid;
      if (slice.after.until > slice.start) event << R"(,"until":)"sv << slice.after.until;
    }
    if (slice.losses.stalled > 0) event << R"(,"stalled":)"sv << slice.losses.stalled;
    if (slice.losses.wasted > 0) event << R"(,"wasted":)"sv << slice.losses.wasted;
    if (slice.losses.refetched_bytes > 0)
      event << R"(,"refetched":)"sv << slice.losses.refetched_bytes;
    event << "}}"sv;
    lane.held.text = nullptr;
  }

  // Both ends are written with the wait, so a set that nothing takes starts no arrow.
  void write_arrow(const Event& wait, const Lane& lane) {
    const Cause& set = wait.after;
    if (!core_of(set.core).is_kept || !in_window(set.start, set.start + 1)) return;
    constexpr auto kArrow = R"(,"cat":"sync","name":"flag"})"sv;
    ++arrows_;
    const std::string& from = lane_of(set.core, set.pipe).prefix;
    Record event(out_, kMaxNumbersAndKeys);
    event << from << R"(s","ts":)"sv << nanoseconds(set.start) << R"(,"id":)"sv << arrows_
          << kArrow;
    event << lane.prefix << R"(f","bp":"e","ts":)"sv << nanoseconds(std::max(wait.start, set.start))
          << R"(,"id":)"sv << arrows_ << kArrow;
  }

  void write_counter(std::string_view name, const std::vector<double>& series) {
    const Cycles stretch = facts_.traffic.stretch;
    std::optional<Index> shown;
    for (Index i = 0; i <= std::ssize(series); ++i) {
      const double bytes = i < std::ssize(series) ? series[i] : 0;
      const Index rate = std::llround(bytes / (static_cast<double>(stretch) * ns_per_cycle_));
      if (!in_window(i * stretch, (i + 1) * stretch) || std::exchange(shown, rate) == rate)
        continue;
      Record event(out_, kMaxNumbersAndKeys);
      event << ",\n"
            << R"({"pid":0,"tid":0,"ph":"C","name":")" << name << R"(","ts":)"
            << nanoseconds(std::min(i * stretch, facts_.report.cycles)) << R"(,"args":{"GB/s":)"
            << rate << "}}";
    }
  }

  // A file that has gone, or is too large to be a kernel, is left out; its lines are still named.
  void gather_sources() {
    constexpr std::uintmax_t kMaxBytes = 4 << 20;
    for (const char* file : files_) {
      std::error_code unreadable;
      if (const auto text = find_file(options_.sources, file)) {
        facts_.sources[file] = *text;
      } else if (std::filesystem::file_size(file, unreadable) <= kMaxBytes) {
        facts_.sources[file] = read_whole_file(file);
      }
    }
  }

  TextStream out_;
  Options options_;
  double ns_per_cycle_;
  Chip chip_;
  std::vector<Core> cores_;  // in the order of their pids
  Index ranks_ = 1;
  trace::Trace facts_;  // all but the slices
  std::unordered_map<trace::OperationKey, std::string, trace::OperationKey::Hash> texts_;
  std::set<const char*> files_;
  Index arrows_ = 0;
  Cycles last_end_ = 0;
};

TraceWriter::TraceWriter(std::string path, const Chip& chip, Options options)
    : state_(std::make_unique<State>(std::move(path), chip, std::move(options))) {}
TraceWriter::~TraceWriter() = default;

void TraceWriter::begin_launch(Index ranks) { state_->begin_launch(ranks); }
void TraceWriter::record(const Event& event) { state_->record(event); }
void TraceWriter::end_block(CoreId core, const BlockRun& block) { state_->end_block(core, block); }
void TraceWriter::finish(const Report& report) { state_->finish(report); }

}  // namespace cubesim
