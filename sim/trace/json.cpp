#include "cubesim/sim/trace/json.h"

#include <nlohmann/json.hpp>

#include "cubesim/sim/support/text.h"

namespace cubesim {
namespace {

using Json = nlohmann::ordered_json;

std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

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

}  // namespace

std::string json_string(std::string_view text) { return dump(text, -1); }

std::string to_json(const Report& report) {
  // A launch that did not finish has no time.
  const auto timed = [&](const auto& value) { return report.finished ? Json(value) : Json(); };
  Json json{{"format", Report::kFormat},
            {"kernel", report.kernel},
            {"chip", report.chip},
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
              {"hbm_utilisation", report.hbm_utilisation},
              {"l2_hit_ratio", report.l2_hit_ratio}}},
            {"buffers", Json::object()},
            {"diagnostics", Json::array()}};
  for (const auto& [key, value] : report.params) {
    json["params"][key] = std::visit([](const auto& held) { return Json(held); }, value);
  }
  for (const Report::PipeUse& pipe : report.pipes)
    json["pipes"][pipe.name] = {{"busy_ratio", pipe.busy_ratio}};
  for (const Report::BufferUse& use : report.buffers) {
    json["buffers"][lowercase(name(use.buffer))] = {{"used_bytes", use.used_bytes},
                                                    {"capacity_bytes", use.capacity_bytes}};
  }
  for (const Diagnostic& diagnostic : report.diagnostics)
    json["diagnostics"].push_back(json_of(diagnostic));
  return dump(json, 2);
}

}  // namespace cubesim
