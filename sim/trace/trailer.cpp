#include "cubesim/sim/trace/trailer.h"

#include <cmath>

#include "cubesim/sim/support/text.h"
#include "cubesim/sim/trace/json_value.h"

namespace cubesim::trace {
namespace {

Json json_of(Span span) { return {span.begin, span.end()}; }

Json json_of(const Arithmetic& sum) {
  return {{"operations", sum.operations}, {"peak_cycles", sum.peak_cycles}};
}
Arithmetic arithmetic_from(const Json& json) {
  return {json.at("operations"), json.at("peak_cycles")};
}

template <class Number>
Number within(const Json& json, std::string_view what, Number min, Number max) {
  const auto value = json.get<double>();
  if (value < static_cast<double>(min) || value > static_cast<double>(max))
    refuse("{} is {}, which is out of range", what, value);
  return json.get<Number>();
}

Index count(const Json& json, std::string_view what, Index min = 0) {
  return within(json, what, min, kMaxCycles);
}

Span span_from(const Json& json, std::string_view what) {
  const Index begin = count(json.at(0), what);
  return {begin, count(json.at(1), what, begin) - begin};
}

Json whole_numbers(const std::vector<double>& series) {
  Json json = Json::array();
  for (const double value : series) json.push_back(std::llround(value));
  return json;
}

ChipLimits chip_from(const Json& json) {
  const auto rate = [&](const char* key) { return within(json.at(key), key, 1e-9, 1e15); };
  return {rate("clock_mhz"),
          within<Index>(json.at("cube_cores"), "cube_cores", 1, kMaxPid),
          rate("hbm_gb_per_s"),
          rate("l2_gb_per_s"),
          count(json.at("l2_bytes"), "l2_bytes"),
          count(json.at("request_bytes"), "request_bytes"),
          count(json.at("queue_depth"), "queue_depth", 1)};
}

Core core_from(const Json& json, const Report& report) {
  const Cycles run = report.cycles;
  const CoreId id = core_of(within(json.at("pid"), "a core's pid", 1, kMaxPid));
  Core core{id, process_name(id, report.ranks), {}, {}};
  for (const Json& block : json.at("blocks")) {
    const Cycles earliest = core.blocks.empty() ? 0 : core.blocks.back().end;
    const Cycles start = within(block.at(1), "a block's start", earliest, run);
    core.blocks.push_back({count(block.at(0), "a block's index"), start,
                           within(block.at(2), "a block's end", start, run),
                           within<Cycles>(block.at(3), "a block's issue time", 0, run)});
  }
  return core;
}

}  // namespace

std::string write_trailer(const Trace& trace) {
  const ChipLimits& chip = trace.chip;
  Json json{{"format", kFormat},
            {"report", cubesim::json_of(trace.report)},
            {"cycles", trace.report.cycles},
            {"chip",
             {{"clock_mhz", chip.clock_mhz},
              {"cube_cores", chip.cube_cores},
              {"hbm_gb_per_s", chip.hbm_gb_per_s},
              {"l2_gb_per_s", chip.l2_gb_per_s},
              {"l2_bytes", chip.l2_bytes},
              {"request_bytes", chip.request_bytes},
              {"queue_depth", chip.queue_depth}}},
            {"kept_cores", Json::array()},
            {"kept_cycles", trace.selection.window ? json_of(*trace.selection.window) : Json()},
            {"cores", Json::array()},
            {"tiles", Json::array()},
            {"traffic",
             {{"stretch", trace.traffic.stretch},
              {"refetched_bytes", trace.traffic.refetched_bytes},
              {"hbm", whole_numbers(trace.traffic.hbm)},
              {"l2_read", whole_numbers(trace.traffic.l2_read)},
              {"l2_write", whole_numbers(trace.traffic.l2_write)}}},
            {"cube", json_of(trace.cube)},
            {"vector", json_of(trace.vector)},
            {"sources", trace.sources}};
  for (const Span some : trace.selection.cores) json["kept_cores"].push_back(json_of(some));
  for (const Core& core : trace.cores) {
    Json blocks = Json::array();
    for (const BlockRun& block : core.blocks)
      blocks.push_back({block.index, block.start, block.end, block.issuing});
    json["cores"].push_back({{"pid", pid_of(core.id)}, {"blocks", std::move(blocks)}});
  }
  std::vector<TileUse> tiles = trace.tiles;
  std::ranges::sort(tiles, {}, [](const TileUse& tile) {
    return std::tie(tile.buffer, tile.bytes.begin, tile.name);
  });
  for (const TileUse& tile : tiles) {
    json["tiles"].push_back(
        {{"buffer", name(tile.buffer)}, {"name", tile.name}, {"bytes", json_of(tile.bytes)}});
  }
  return dump(json, -1);
}

Trace read_trailer(std::string_view text) {
  const Json json = Json::parse(text, [](int depth, Json::parse_event_t, Json&) {
    constexpr int kMaxDepth = 32;
    if (depth > kMaxDepth) refuse("it is nested more than {} deep", kMaxDepth);
    return true;
  });
  Trace trace;
  trace.report = report_from(json.at("report"));
  trace.report.cycles = count(json.at("cycles"), "cycles");
  trace.chip = chip_from(json.at("chip"));
  for (const Json& some : json.at("kept_cores"))
    trace.selection.cores.push_back(span_from(some, "kept_cores"));
  if (!json.at("kept_cycles").is_null())
    trace.selection.window = span_from(json["kept_cycles"], "kept_cycles");
  for (const Json& core : json.at("cores")) trace.cores.push_back(core_from(core, trace.report));
  const std::vector<std::string> buffers(kSpaceNames.begin(), kSpaceNames.end());
  for (const Json& tile : json.at("tiles")) {
    trace.tiles.push_back(
        {static_cast<Space>(find_name("buffer", tile.at("buffer").get<std::string>(), buffers)),
         tile.at("name"), span_from(tile.at("bytes"), "a tile's bytes")});
  }
  const Json& traffic = json.at("traffic");
  trace.traffic = {count(traffic.at("stretch"), "stretch", 1), traffic.at("hbm"),
                   traffic.at("l2_read"), traffic.at("l2_write"),
                   count(traffic.at("refetched_bytes"), "refetched_bytes")};
  trace.cube = arithmetic_from(json.at("cube"));
  trace.vector = arithmetic_from(json.at("vector"));
  json.at("sources").get_to(trace.sources);
  return trace;
}

}  // namespace cubesim::trace
