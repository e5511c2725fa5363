#include "cubesim/sim/check/diagnostic.h"

namespace cubesim {
namespace {

std::string place_of(const Diagnostic::Remark& remark) {
  return remark.file.empty() ? "" : fmt::format("{}:{}: ", remark.file, remark.line);
}

}  // namespace

std::string to_string(CoreId core) {
  return fmt::format("{} core {}{}", name(core.kind), core.index,
                     core.rank > 0 ? fmt::format(" of rank {}", core.rank) : "");
}

std::string unit_of(const Site& site) {
  return fmt::format("{} of {}", name(site.pipe), to_string(site.core));
}

Diagnostic::Diagnostic(Kind kind, const Site& site, std::string text)
    : kind(kind),
      error(site.where, std::move(text)),
      core(site.core),
      pipe(site.pipe),
      cycle(site.cycle) {}

std::string_view name(Diagnostic::Kind kind) {
  constexpr std::array<std::string_view, 15> kNames{"race",
                                                    "deadlock",
                                                    "illegal_instruction",
                                                    "double_set",
                                                    "flag_left_set",
                                                    "flag_overflow",
                                                    "unit_flag_left_set",
                                                    "mode_left_on",
                                                    "unwritten_read",
                                                    "tile_overlap",
                                                    "instruction_limit",
                                                    "exception",
                                                    "crash",
                                                    "mismatch",
                                                    "invalid"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string message_of(const Diagnostic& diagnostic) {
  std::string text = diagnostic.error.text;
  if (diagnostic.count > 1) text += fmt::format(" ({} times)", diagnostic.count);
  for (const Diagnostic::Remark& note : diagnostic.notes) {
    text += fmt::format("\n{}note: {}", place_of(note), note.text);
  }
  if (!diagnostic.fix.empty()) text += "\n  fix: " + diagnostic.fix;
  return text;
}

std::string to_string(const Diagnostic& diagnostic) {
  const std::string kind = diagnostic.kind == Diagnostic::Kind::invalid
                               ? ""
                               : fmt::format("[{}] ", name(diagnostic.kind));
  return fmt::format("{}error: {}{}", place_of(diagnostic.error), kind, message_of(diagnostic));
}

}  // namespace cubesim
