#include "cubesim/sim/trace/trace_writer.h"

#include <fmt/compile.h>

#include <cmath>

#include "cubesim/sim/trace/json.h"

namespace cubesim {
namespace {

constexpr int kCoresPerCluster = 1 + kVectorCoresPerCube;
constexpr std::size_t kFlushBytes = 1 << 18;
// The rows of the vendor's timeline.
constexpr PerPipe<std::string_view> kLaneNames{
    {"SCALAR", "MTE1", "MTE2", "MTE3", "CUBE", "VECTOR", "FIXP"}};

int pid_of(CoreId core) {
  if (core.kind == CoreKind::cube) return 1 + kCoresPerCluster * core.index;
  return 2 + kCoresPerCluster * (core.index / kVectorCoresPerCube) +
         core.index % kVectorCoresPerCube;
}

std::string process_name(CoreId core) {
  if (core.kind == CoreKind::cube) return fmt::format("core{}.cubecore0", core.index);
  return fmt::format("core{}.veccore{}", core.index / kVectorCoresPerCube,
                     core.index % kVectorCoresPerCube);
}

// Formats on the stack: appending to a string through an iterator is several times slower.
template <class Format, class... Args>
void append(std::string& text, const Format& format, const Args&... args) {
  std::array<char, 256> line;
  text.append(line.data(), fmt::format_to(line.data(), format, args...));
}

void append_microseconds(std::string& text, Index nanoseconds) {
  const auto digit = [&](Index unit) { return static_cast<char>('0' + nanoseconds / unit % 10); };
  append(text, FMT_COMPILE("{}.{}{}{}"), nanoseconds / 1000, digit(100), digit(10), digit(1));
}

template <class T>
void append_operands(std::string& text, const T& op) {
  if constexpr (std::is_base_of_v<Flag, T>) {
    append(text, FMT_COMPILE(R"(,"flag":"{}->{} id {}")"), name(op.from), name(op.to), op.id);
  } else if constexpr (std::is_same_v<T, CrossSet> || std::is_same_v<T, CrossWait>) {
    append(text, FMT_COMPILE(R"(,"flag":"cross-core id {}")"), op.id);
  } else if constexpr (std::is_same_v<T, Mmad>) {
    append(text, FMT_COMPILE(R"(,"m":{},"n":{},"k":{})"), op.m, op.n, op.k);
  }
}

}  // namespace

TraceWriter::TraceWriter(std::string path, const Chip& chip)
    : file_(std::move(path)),
      ns_per_cycle_(1000 / chip.clock_mhz),
      text_(R"({"displayTimeUnit":"ns","traceEvents":[)"),
      lanes_(1 + kCoresPerCluster * chip.cube_cores) {}

// Viewers count whole nanoseconds. Rounding both ends here keeps neighbours from overlapping there.
Index TraceWriter::nanoseconds(Cycles cycles) const {
  return std::llrint(static_cast<double>(cycles) * ns_per_cycle_);
}

const std::string& TraceWriter::file_name(const char* file) {
  const auto [known, is_new] = file_names_.try_emplace(file);
  if (is_new) {
    known->second = json_string(file);
    known->second.back() = ':';
  }
  return known->second;
}

TraceWriter::Lane& TraceWriter::lane_of(CoreId core, Pipe pipe) {
  const int pid = pid_of(core);
  Lane& lane = lanes_[pid][pipe];
  if (!lane.prefix.empty()) return lane;
  const bool is_first =
      std::ranges::all_of(lanes_[pid], [](const Lane& each) { return each.prefix.empty(); });
  // Perfetto takes a thread id to be unique over all processes.
  const int tid = 10 * pid + static_cast<int>(pipe);
  lane.prefix = fmt::format(R"({{"pid":{},"tid":{},)", pid, tid);
  const auto describe = [&](std::string_view what, std::string_view name, int order) {
    text_ +=
        fmt::format(R"({0}{1}{2}"ph":"M","name":"{3}_name","args":{{"name":"{4}"}}}},)"
                    R"({5}{2}"ph":"M","name":"{3}_sort_index","args":{{"sort_index":{6}}}}})",
                    text_.ends_with('[') ? "" : ",", '\n', lane.prefix, what, name, '\n', order);
  };
  if (is_first) describe("process", process_name(core), pid);
  describe("thread", kLaneNames[pipe], tid);
  return lane;
}

void TraceWriter::write_held(Lane& lane, Cycles stop) {
  if (lane.held.empty()) return;
  const Index start = nanoseconds(lane.start);
  text_ += ",\n";
  text_ += lane.prefix;
  text_ += R"("ph":"X","ts":)";
  append_microseconds(text_, start);
  text_ += R"(,"dur":)";
  append_microseconds(text_, nanoseconds(std::min(lane.end, stop)) - start);
  text_ += lane.held;
  lane.held.clear();
}

void TraceWriter::record(const Event& event) {
  if (text_.size() > kFlushBytes) {
    file_.write(std::string_view(text_).substr(0, text_.size() - 1));
    text_.erase(0, text_.size() - 1);
  }
  Lane& lane = lane_of(event.core, event.pipe);
  write_held(lane, event.start);
  lane.start = event.start;
  lane.end = event.end;

  const Instruction& instruction = event.instruction;
  append(lane.held, FMT_COMPILE(R"(,"name":"{}","args":{{"start":{},"end":{},"code":)"),
         instruction.name(), event.start, event.end);
  lane.held += file_name(instruction.where.file);
  append(lane.held, FMT_COMPILE(R"({}")"), instruction.where.line);
  std::visit([&](const auto& op) { append_operands(lane.held, op); }, instruction.op);
  Index bytes = 0;
  for (const Access& access : event.footprint) bytes += access.writes() ? access.range.bytes() : 0;
  if (bytes > 0) append(lane.held, FMT_COMPILE(R"(,"bytes":{})"), bytes);
  lane.held += "}}";
}

void TraceWriter::finish(const Report& report) {
  for (PerPipe<Lane>& core : lanes_) {
    for (Lane& lane : core) write_held(lane, lane.end);
  }
  for (const Diagnostic& fault : report.diagnostics) {
    const std::string& prefix = lane_of(fault.core, fault.pipe).prefix;
    text_ += fmt::format(
        R"(,{}{}"ph":"i","s":"p","cat":"fault","name":"fault: {}","args":{{"message":{}}},"ts":)",
        '\n', prefix, name(fault.kind), json_string(to_string(fault)));
    append_microseconds(text_, nanoseconds(fault.cycle));
    text_ += '}';
  }
  text_ += fmt::format("\n],\n\"cubesim\":{{\"format\":{},\"report\":{}}}}}\n", kFormat,
                       to_json(report));
  file_.write(text_);
  file_.commit();
}

}  // namespace cubesim
