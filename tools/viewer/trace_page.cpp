#include "cubesim/sim/support/output_file.h"
#include "cubesim/tools/viewer/page.h"
#include "cubesim/tools/viewer/viewer.h"

namespace cubesim::viewer {
namespace {

using trace::Slice;
using trace::Trace;

// The page numbers the slices of all lanes in one sequence.
class Lanes {
 public:
  explicit Lanes(const Trace& trace) : trace_(trace) {
    Index slices = 0;
    for (const trace::Core& core : trace.cores) {
      PerPipe<Index>& firsts = firsts_.emplace_back();
      for (const Pipe pipe : kAllPipes) {
        firsts[pipe] = slices;
        slices += std::ssize(core.lanes[pipe]);
      }
    }
  }

  // The slice of an `issue` step lies in another lane than the step.
  Index number_of(int core, const Slice* slice) const {
    if (slice == nullptr) return -1;
    for (const Pipe pipe : kAllPipes) {
      const std::vector<Slice>& lane = trace_.cores[core].lanes[pipe];
      if (!std::less()(slice, lane.data()) && std::less()(slice, lane.data() + lane.size()))
        return firsts_[core][pipe] + (slice - lane.data());
    }
    return -1;
  }

  Json json_of(int core) const {
    Json lanes = Json::array();
    for (const Pipe pipe : kAllPipes) {
      if (!has_pipe(trace_.cores[core].id.kind, pipe)) continue;
      lanes.push_back({{"name", trace::kLaneNames[pipe]},
                       {"pipe", pipe},
                       {"first", firsts_[core][pipe]},
                       {"count", trace_.cores[core].lanes[pipe].size()}});
    }
    return lanes;
  }

 private:
  const Trace& trace_;
  std::vector<PerPipe<Index>> firsts_;
};

Json slices_of(const Trace& trace) {
  const auto column = [&](auto field) {
    Column values;
    for (const trace::Core& core : trace.cores) {
      for (const std::vector<Slice>& lane : core.lanes) {
        for (const Slice& slice : lane) values.add(std::invoke(field, slice));
      }
    }
    return values.pack();
  };
  // Lengths repeat where times do not, so they pack better.
  return {{"start", column(&Slice::start)},
          {"occupied", column([](const Slice& slice) { return slice.free - slice.start; })},
          {"latency", column([](const Slice& slice) { return slice.end - slice.free; })},
          {"operation", column(&Slice::operation)},
          {"seq", column(&Slice::seq)},
          {"after", column(&Slice::after)},
          {"afterCore", column(&Slice::after_core)},
          {"stalled", column(&Slice::stalled)},
          {"wasted", column(&Slice::wasted)},
          {"refetched", column(&Slice::refetched)}};
}

Json path_of(const trace::Analysis& analysis, const Lanes& lanes) {
  const auto column = [&](auto field) {
    Column values;
    for (const trace::Step& step : analysis.path) values.add(static_cast<Index>(field(step)));
    return values.pack();
  };
  using Step = trace::Step;
  return {
      {"cycles", column([](const Step& step) { return step.cycles.size; })},
      {"kind", column([](const Step& step) { return step.kind; })},
      {"core", column([](const Step& step) { return step.core; })},
      {"pipe", column([](const Step& step) { return step.pipe; })},
      {"slice", column([&](const Step& step) { return lanes.number_of(step.core, step.slice); })}};
}

Json json_of(const trace::Operation& operation) {
  return {{"name", operation.name},
          {"isWork", operation.kind == trace::Operation::Kind::work},
          {"usesGm", operation.uses_gm()},
          {"code", operation.code},
          {"flag", operation.flag},
          {"src", operation.src},
          {"dst", operation.dst},
          {"shape", operation.shape},
          {"bytes", operation.bytes},
          {"burst", operation.burst},
          {"misaligned", operation.misaligned}};
}

Json json_of(const trace::LineTime& line) {
  return {{"code", line.code}, {"instructions", line.instructions}, {"count", line.count},
          {"busy", line.busy}, {"waiting", line.waiting},           {"critical", line.critical}};
}

Json json_of(const trace::TileUse& tile) {
  return {{"buffer", name(tile.buffer)},
          {"name", tile.name},
          {"begin", tile.bytes.begin},
          {"size", tile.bytes.size}};
}

template <class Item>
Json list_of(const std::vector<Item>& items) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(json_of(item));
  return list;
}

}  // namespace

std::string trace_page(const trace::Analysis& analysis) {
  const Trace& trace = analysis.trace;
  const Lanes lanes(trace);
  Json data{{"summary", Json::parse(summary_json(analysis))},
            {"span", {trace.span().begin, trace.span().end()}},
            {"clockMhz", trace.chip.clock_mhz},
            {"hbmRate", trace.chip.hbm_gb_per_s},
            {"l2Rate", trace.chip.l2_gb_per_s},
            {"operations", list_of(trace.operations)},
            {"slices", slices_of(trace)},
            {"path", path_of(analysis, lanes)},
            {"traffic",
             {{"stretch", trace.traffic.stretch},
              {"hbm", trace.traffic.hbm},
              {"l2Read", trace.traffic.l2_read},
              {"l2Write", trace.traffic.l2_write}}},
            {"tiles", list_of(trace.tiles)},
            {"lines", list_of(analysis.lines)},
            {"sources", Json::array()},
            {"cores", Json::array()}};
  for (const auto& [file, text] : trace.sources)
    data["sources"].push_back(Json::array({file, text}));
  for (int core = 0; core < std::ssize(trace.cores); ++core) {
    data["cores"].push_back({{"name", trace.cores[core].name},
                             {"active", analysis.accounting.cores[core].active},
                             {"hasWork", analysis.accounting.cores[core].has_work},
                             {"lanes", lanes.json_of(core)}});
  }
  return build_page("trace", data);
}

void write_trace_page(const std::string& trace_file, const std::string& page_file) {
  refuse_overwriting(page_file, trace_file);
  OutputFile page(page_file);
  page.write(trace_page(trace::Analysis(trace::read(trace_file))));
  page.commit();
}

}  // namespace cubesim::viewer
