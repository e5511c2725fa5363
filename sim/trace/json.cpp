#include "cubesim/sim/trace/json.h"

#include "cubesim/sim/support/text.h"
#include "cubesim/sim/trace/json_value.h"

namespace cubesim {
namespace {

Json json_of(const Diagnostic::Remark& remark) {
  if (remark.file.empty()) return {{"message", remark.text}, {"file", nullptr}, {"line", nullptr}};
  return {{"message", remark.text}, {"file", remark.file}, {"line", remark.line}};
}

Json json_of(const Diagnostic& diagnostic) {
  Json json{{"kind", name(diagnostic.kind)}};
  json.update(json_of(diagnostic.error));
  json["message"] = message_of(diagnostic);
  json["count"] = diagnostic.count;
  json["notes"] = Json::array();
  for (const Diagnostic::Remark& note : diagnostic.notes) json["notes"].push_back(json_of(note));
  return json;
}

Diagnostic diagnostic_from(const Json& json) {
  std::vector<std::string> kinds;
  for (int kind = 0; kind <= static_cast<int>(Diagnostic::Kind::invalid); ++kind)
    kinds.emplace_back(name(static_cast<Diagnostic::Kind>(kind)));
  Diagnostic diagnostic(static_cast<Diagnostic::Kind>(
                            find_name("diagnostic", json.at("kind").get<std::string>(), kinds)),
                        json.at("message").get<std::string>());
  if (!json.at("file").is_null()) {
    diagnostic.error.file = json["file"];
    diagnostic.error.line = json.at("line");
  }
  return diagnostic;
}

ParamValue param_from(const Json& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<Index>();
  if (json.is_number()) return json.get<double>();
  return json.get<std::string>();
}

}  // namespace

std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string json_string(std::string_view text) { return dump(text, -1); }

std::string to_json(const Report& report) { return dump(json_of(report), 2); }

Json json_of(const ParamValue& value) {
  return std::visit([](const auto& held) { return Json(held); }, value);
}

Json json_of(const Report& report) {
  // A launch that did not finish has no time.
  const auto timed = [&](const auto& value) { return report.finished ? Json(value) : Json(); };
  Json json{{"format", Report::kFormat},
            {"kernel", report.kernel},
            {"chip", report.chip},
            {"ranks", report.ranks},
            {"params", Json::object()},
            {"status", name(report.status())},
            {"verified", report.verified ? Json(*report.verified) : Json()},
            {"cycles", timed(report.cycles)},
            {"time_us", timed(report.time_us)},
            {"instructions", report.instructions},
            {"tflops", timed(report.tflops)},
            {"peak_tflops", report.peak_tflops},
            {"bound_by", timed(report.bound_by())},
            {"pipes", Json::object()},
            {"memory",
             {{"gm_bytes", report.gm_bytes},
              {"hbm_bytes", report.hbm_bytes},
              {"link_bytes", report.link_bytes},
              {"hbm_utilisation", report.hbm_utilisation},
              {"l2_hit_ratio", report.l2_hit_ratio}}},
            {"buffers", Json::object()},
            {"diagnostics", Json::array()}};
  for (const auto& [key, value] : report.params) json["params"][key] = json_of(value);
  for (const Report::PipeUse& pipe : report.pipes)
    json["pipes"][pipe.name] = {{"busy_ratio", pipe.busy_ratio},
                                {"occupied_ratio", pipe.occupied_ratio}};
  for (const Report::BufferUse& use : report.buffers) {
    json["buffers"][lowercase(name(use.buffer))] = {{"used_bytes", use.used_bytes},
                                                    {"capacity_bytes", use.capacity_bytes}};
  }
  for (const Diagnostic& diagnostic : report.diagnostics)
    json["diagnostics"].push_back(json_of(diagnostic));
  return json;
}

Report report_from(const Json& json) {
  Report report;
  report.kernel = json.at("kernel");
  report.chip = json.at("chip");
  report.ranks = std::clamp<Index>(json.at("ranks"), 1, kMaxRanks);
  for (const auto& param : json.at("params").items())
    report.params.emplace_back(param.key(), param_from(param.value()));
  report.finished = !json.at("cycles").is_null();
  if (!json.at("verified").is_null()) report.verified = json["verified"].get<bool>();
  if (report.finished) {
    report.cycles = json["cycles"];
    report.time_us = json.at("time_us");
    report.tflops = json.at("tflops");
  }
  report.instructions = json.at("instructions");
  report.peak_tflops = json.at("peak_tflops");
  for (const auto& pipe : json.at("pipes").items()) {
    report.pipes.push_back(
        {pipe.key(), pipe.value().at("busy_ratio"), pipe.value().at("occupied_ratio")});
  }
  for (const Space buffer : kBuffers) {
    const Json& use = json.at("buffers").at(lowercase(name(buffer)));
    report.buffers.push_back({buffer, use.at("used_bytes"), use.at("capacity_bytes")});
  }
  const Json& memory = json.at("memory");
  report.gm_bytes = memory.at("gm_bytes");
  report.hbm_bytes = memory.at("hbm_bytes");
  report.link_bytes = memory.at("link_bytes");
  report.hbm_utilisation = memory.at("hbm_utilisation");
  report.l2_hit_ratio = memory.at("l2_hit_ratio");
  for (const Json& diagnostic : json.at("diagnostics"))
    report.diagnostics.push_back(diagnostic_from(diagnostic));
  return report;
}

}  // namespace cubesim
