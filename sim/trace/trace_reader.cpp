#include <simdjson.h>

#include <deque>
#include <unordered_map>

#include "cubesim/sim/support/text.h"
#include "cubesim/sim/trace/operation.h"
#include "cubesim/sim/trace/pieces.h"
#include "cubesim/sim/trace/trailer.h"

namespace cubesim::trace {
namespace {

namespace json = simdjson::ondemand;

// The length is a constant, so the comparison takes an instruction or two.
template <std::size_t Size>
bool is(json::raw_json_string key, const char (&word)[Size]) {  // NOLINT(modernize-avoid-c-arrays)
  return std::memcmp(key.raw(), word, Size - 1) == 0 && key.raw()[Size - 1] == '"';
}

// Gathers the slices of `traceEvents`, in which the keys of an event may come in any order.
class EventReader {
 public:
  void read(json::object event) {
    Index pid = 0;
    Index tid = 0;
    slice_ = {.free = -1, .after_core = -1};
    fields_ = {};
    for (json::field field : event) {
      const json::raw_json_string key = field.key();
      if (is(key, "pid")) {
        pid = field.value().get_int64();
      } else if (is(key, "tid")) {
        tid = field.value().get_int64();
      } else if (is(key, "ph")) {
        if (!is(field.value().get_raw_json_string(), "X")) return;
      } else if (is(key, "name")) {
        fields_.name = field.value().raw_json_token();
      } else if (is(key, "args")) {
        read_arguments(field.value().get_object());
      }
    }
    if (pid < 1 || pid > kMaxPid) refuse("a slice has the pid {}", pid);
    const Index pipe = tid - tid_of(static_cast<int>(pid), Pipe::S);
    if (pipe < 0 || pipe >= kPipes) refuse("a slice of pid {} has the tid {}", pid, tid);
    if (slice_.free < 0) slice_.free = slice_.end;
    if (slice_.after_core < 0) slice_.after_core = static_cast<int>(pid);
    slice_.operation = intern();
    if (pid >= std::ssize(lanes_)) lanes_.resize(pid + 1);
    lanes_[pid][static_cast<Pipe>(pipe)].push_back(slice_);
  }

  void move_into(Trace& trace) {
    std::vector<int> positions(kMaxPid + 1, -1);
    for (int i = 0; i < std::ssize(trace.cores); ++i) positions[pid_of(trace.cores[i].id)] = i;
    for (int pid = 1; pid < std::ssize(lanes_); ++pid) {
      for (const Pipe pipe : kAllPipes) {
        std::vector<Slice>& lane = lanes_[pid][pipe];
        if (lane.empty()) continue;
        if (positions[pid] < 0 || !has_pipe(core_of(pid).kind, pipe))
          refuse("it has slices on {} of pid {}, which the run did not have", name(pipe), pid);
        put_in_order(lane, trace.report.cycles);
        for (Slice& slice : lane) slice.after_core = positions[slice.after_core];
        trace.cores[positions[pid]].lanes[pipe] = std::move(lane);
      }
    }
    trace.operations = std::move(operations_);
  }

 private:
  // An Operation whose texts are still in JSON: few of them need to be decoded.
  struct Fields {
    bool operator==(const Fields&) const = default;
    std::string_view name, code, flag, src, dst, shape;
    Index bytes = 0, elements = 0, burst = 0;
    bool misaligned = false;
  };
  struct Hash {
    std::size_t operator()(const Fields& fields) const {
      std::size_t hash = fields.bytes;
      for (const std::string_view text :
           {fields.code, fields.flag, fields.src, fields.dst, fields.shape}) {
        if (!text.empty()) hash = 31 * hash + std::hash<std::string_view>{}(text);
      }
      return hash;
    }
  };

  template <class Number>
  static void take(json::field& field, Number& number, Index max = kMaxCycles) {
    const Index value = field.value().get_int64();
    if (value < 0 || value > std::min<Index>(max, std::numeric_limits<Number>::max()))
      refuse("a slice's argument is {}, which is out of range", value);
    number = static_cast<Number>(value);
  }

  void read_arguments(json::object arguments) {
    for (json::field field : arguments) {
      const json::raw_json_string key = field.key();
      // clang-format off
      if (is(key, "code")) fields_.code = field.value().raw_json_token();
      else if (is(key, "seq")) take(field, slice_.seq);
      else if (is(key, "start")) take(field, slice_.start);
      else if (is(key, "end")) take(field, slice_.end);
      else if (is(key, "flag")) fields_.flag = field.value().raw_json_token();
      else if (is(key, "after")) take(field, slice_.after);
      else if (is(key, "until")) take(field, slice_.until);
      else if (is(key, "src")) fields_.src = field.value().raw_json_token();
      else if (is(key, "dst")) fields_.dst = field.value().raw_json_token();
      else if (is(key, "shape")) fields_.shape = field.value().raw_json_token();
      else if (is(key, "bytes")) take(field, fields_.bytes);
      else if (is(key, "free")) take(field, slice_.free);
      else if (is(key, "issued_after")) take(field, slice_.issued_after);
      else if (is(key, "elements")) take(field, fields_.elements, INT32_MAX);
      else if (is(key, "burst")) take(field, fields_.burst);
      else if (is(key, "stalled")) take(field, slice_.stalled);
      else if (is(key, "wasted")) take(field, slice_.wasted);
      else if (is(key, "refetched")) take(field, slice_.refetched);
      else if (is(key, "after_pid")) take(field, slice_.after_core, kMaxPid);
      else if (is(key, "misaligned")) fields_.misaligned = field.value().get_bool();
      // clang-format on
    }
  }

  std::string text_of(std::string_view token) {
    if (token.empty()) return "";
    return std::string(decoder_.parse(token.data(), token.size()).get_string().value());
  }

  int intern() {
    if (const auto known = known_.find(fields_); known != known_.end()) return known->second;
    Fields key = fields_;
    for (std::string_view* text : {&key.name, &key.code, &key.flag, &key.src, &key.dst, &key.shape})
      *text = tokens_.emplace_back(*text);
    const std::string name = text_of(key.name);
    operations_.push_back({name, kind_of(name, key.bytes), text_of(key.code), text_of(key.flag),
                           text_of(key.src), text_of(key.dst), text_of(key.shape), key.bytes,
                           key.elements, key.burst, key.misaligned});
    return known_[key] = static_cast<int>(operations_.size()) - 1;
  }

  static void put_in_order(std::vector<Slice>& lane, Cycles run) {
    if (!std::ranges::is_sorted(lane, {}, &Slice::seq)) std::ranges::sort(lane, {}, &Slice::seq);
    Cycles free = 0;
    for (const Slice& slice : lane) {
      if (slice.seq == 0 || slice.start < free || slice.free < slice.start + slice.stalled ||
          slice.end < slice.free || slice.end > run)
        refuse("the times of instruction {}, from cycle {}, do not fit", slice.seq, slice.start);
      free = slice.free;
    }
  }

  Slice slice_;
  Fields fields_;
  std::unordered_map<Fields, int, Hash> known_;
  std::deque<std::string> tokens_;  // that its keys refer to
  simdjson::dom::parser decoder_;
  std::vector<Operation> operations_;
  std::vector<PerPipe<std::vector<Slice>>> lanes_;  // by pid
};

// The format comes last in the file, so a problem can be put down to its cause only there.
class Reader {
 public:
  explicit Reader(const std::string& path)
      : path_(path), pieces_(path, simdjson::SIMDJSON_PADDING) {}

  Trace read() {
    for (bool is_first = true;; is_first = false) {
      const std::string_view piece = pieces_.next();
      const simdjson::padded_string_view text(piece, piece.size() + simdjson::SIMDJSON_PADDING);
      if (is_first) opens_as_ours_ = piece.starts_with(kOpening) || kOpening.starts_with(piece);
      if (!problem_) parse(text);
      if (!pieces_.at_end()) continue;
      if (problem_) explain(text);
      return std::move(trace_);
    }
  }

 private:
  void parse(simdjson::padded_string_view text) try {
    bool has_events = false;
    json::document document = parser_.iterate(text);
    for (json::field field : document.get_object()) {
      if (is(field.key(), "traceEvents")) {
        has_events = true;
        for (json::value event : field.value().get_array()) events_.read(event.get_object());
      } else if (is(field.key(), "cubesim")) {
        json::object trailer = field.value().get_object();
        format_ = trailer["format"].get_int64();
        if (format_ != kFormat) refuse("its format is {}", format_);
        trailer.reset().value();
        trace_ = read_trailer(trailer.raw_json());
      }
    }
    if (!pieces_.at_end()) return;
    if (format_ == 0 || !has_events) refuse("it has no traceEvents");
    events_.move_into(trace_);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& problem) {
    problem_ = problem.what();
  }

  [[noreturn]] void explain(simdjson::padded_string_view last_piece) {
    if (cubesim::trim(last_piece).empty()) refuse("{} is empty", path_);
    auto document = parser_.iterate(last_piece);
    const simdjson::error_code error =
        format_ != 0 ? simdjson::SUCCESS : document["cubesim"]["format"].get(format_);
    if (format_ > kFormat) {
      refuse("{} has trace format {}, and this cubesim reads up to {}; use a newer cubesim", path_,
             format_, kFormat);
    }
    const bool is_closed =
        cubesim::trim(last_piece).ends_with("}}}") || last_piece.ends_with("}\n");
    if (opens_as_ours_ && !is_closed && error != simdjson::NO_SUCH_FIELD)
      refuse("{} is cut off: the trace ends early", path_);
    if (error == simdjson::SUCCESS || (opens_as_ours_ && error != simdjson::NO_SUCH_FIELD))
      refuse("{} is a damaged trace: {}", path_, *problem_);
    refuse("{} is not a cubesim trace: {}", path_,
           error == simdjson::NO_SUCH_FIELD ? "it has no key 'cubesim' with a format"
                                            : "it is not a whole JSON object");
  }

  std::string path_;
  Pieces pieces_;
  json::parser parser_;
  EventReader events_;
  Trace trace_;
  Index format_ = 0;
  bool opens_as_ours_ = false;
  std::optional<std::string> problem_;
};

}  // namespace

Trace read(const std::string& path) { return Reader(path).read(); }

}  // namespace cubesim::trace
