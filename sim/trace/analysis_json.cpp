#include "cubesim/sim/trace/diff.h"
#include "cubesim/sim/trace/json_value.h"

namespace cubesim::trace {
namespace {

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json json_of(const Trace& trace, const std::vector<Finding>& findings) {
  Json json = Json::array();
  for (const Finding& finding : findings) {
    json.push_back({{"kind", finding.kind},
                    {"message", finding.message},
                    {"fix", finding.fix},
                    {"code", finding.code},
                    {"gain_cycles", finding.gain},
                    {"gain_us", trace.microseconds(finding.gain)}});
  }
  return json;
}

Json shares_of(const Analysis& analysis) {
  Json json = Json::object();
  for (const PipeAccount& pipe : analysis.accounting.pipes) {
    Json& entry = json[pipe.name] = {{"cores", pipe.cores}};
    for (int state = 0; state < kStates; ++state) {
      entry["cycles"][kStateNames.at(state)] = pipe.cycles.at(state);
      entry["shares"][kStateNames.at(state)] = analysis.share(pipe.cycles.at(state), pipe.cores);
    }
  }
  return json;
}

Json json_of(const Roofline& roofline) {
  return {{"unit", roofline.unit},
          {"intensity", roofline.intensity ? Json(*roofline.intensity) : Json()},
          {"achieved", roofline.achieved},
          {"peak", roofline.peak},
          {"attainable", roofline.attainable}};
}

Json heading(const Trace& trace) {
  return {{"format", kFormat},
          {"kernel", trace.report.kernel},
          {"chip", trace.report.chip},
          {"cycles", trace.report.cycles},
          {"time_us", trace.microseconds(trace.report.cycles)},
          {"selection", or_null(trace.describe_selection())}};
}

}  // namespace

std::string summary_json(const Analysis& analysis) {
  const Trace& trace = analysis.trace;
  const Balance& balance = analysis.balance;
  Json json = cubesim::json_of(trace.report);
  json.update({{"selection", or_null(trace.describe_selection())},
               {"verdict", analysis.verdict},
               {"accounting", shares_of(analysis)},
               {"balance",
                {{"working_cores", balance.working},
                 {"available_cores", balance.available},
                 {"shortest_cycles", balance.shortest},
                 {"mean_cycles", balance.mean},
                 {"longest_cycles", balance.longest}}},
               {"roofline", analysis.roofline ? json_of(*analysis.roofline) : Json()},
               {"findings", json_of(trace, analysis.findings)}});
  return dump(json, 2);
}

std::string stalls_json(const Analysis& analysis) {
  Json json = heading(analysis.trace);
  json["accounting"] = shares_of(analysis);
  json["stalls"] = Json::array();
  for (const Charge& charge : analysis.accounting.charges) {
    if (charge.state == State::busy) continue;
    json["stalls"].push_back({{"pipe", charge.pipe},
                              {"state", kStateNames[charge.state]},
                              {"cause", charge.cause},
                              {"code", or_null(charge.code)},
                              {"cycles", charge.cycles},
                              {"count", charge.count}});
  }
  return dump(json, 2);
}

std::string critical_path_json(const Analysis& analysis) {
  const Trace& trace = analysis.trace;
  Json json = heading(trace);
  for (const char* key : {"lines", "steps"}) json[key] = Json::array();
  json["pipes"] = Json::object();
  for (const auto& [place, cycles] : time_by_place(trace, analysis.path))
    json["pipes"][place] = cycles;
  for (const LineTime& line : critical_lines(analysis)) {
    json["lines"].push_back(
        {{"code", line.code}, {"instructions", line.instructions}, {"cycles", line.critical}});
  }
  Json& steps = json["steps"];
  for (const Step& step : analysis.path) {
    Json& entry = steps.emplace_back(Json::object());
    entry["kind"] = name(step.kind);
    entry["start"] = step.cycles.begin;
    entry["cycles"] = step.cycles.size;
    if (step.slice == nullptr) continue;
    const Core& core = trace.cores[step.core];
    entry["core"] = core.name;
    entry["pipe"] = trace.pipe_name(core, step.pipe);
    entry["name"] = trace.operation_of(*step.slice).name;
    entry["code"] = trace.operation_of(*step.slice).code;
  }
  return dump(json, 2);
}

std::string diff_json(const Diff& diff) {
  const auto run = [](const Trace& trace) {
    Json json = heading(trace);
    const Json report = cubesim::json_of(trace.report);
    for (const char* key : {"cycles", "time_us", "status", "bound_by", "pipes", "memory"})
      json[key] = report[key];
    return json;
  };
  const auto times = [](const std::vector<Diff::Change<double>>& changes) {
    Json json = Json::array();
    for (const auto& [name, before, after] : changes)
      json.push_back({{"name", name}, {"before_us", before}, {"after_us", after}});
    return json;
  };
  const auto value = [](const std::optional<ParamValue>& setting) {
    return setting ? cubesim::json_of(*setting) : Json();
  };
  const Trace& before = diff.before.trace;
  const Trace& after = diff.after.trace;
  Json json{{"format", kFormat},
            {"before", run(before)},
            {"after", run(after)},
            {"cycles_change", before.report.finished && after.report.finished
                                  ? Json(after.report.cycles - before.report.cycles)
                                  : Json()},
            {"settings", Json::array()},
            {"states", times(diff.states)},
            {"critical_path", times(diff.lines)},
            {"findings_gone", json_of(before, diff.gone)},
            {"findings_added", json_of(after, diff.added)}};
  for (const auto& change : diff.settings) {
    json["settings"].push_back(
        {{"name", change.name}, {"before", value(change.before)}, {"after", value(change.after)}});
  }
  return dump(json, 2);
}

}  // namespace cubesim::trace
