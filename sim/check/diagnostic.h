#pragma once

#include <string>
#include <vector>

#include "cubesim/sim/config/hardware.h"
#include "cubesim/sim/support/error.h"

namespace cubesim {

struct CoreId {
  CoreKind kind = CoreKind::cube;
  int index = 0;  // among the cores of its kind
  int rank = 0;
};

/// "cube core 3", or "cube core 3 of rank 1".
std::string to_string(CoreId core);

/// Where and when an instruction ran.
struct Site {
  Where where{"", 0};
  CoreId core{};
  Pipe pipe = Pipe::S;
  Cycles cycle = 0;
};

/// "MTE2 of cube core 3".
std::string unit_of(const Site& site);

/// Something that is wrong with a kernel, or with the request to run it.
struct Diagnostic {
  enum class Kind {
    race,
    deadlock,
    illegal_instruction,
    double_set,
    flag_left_set,
    flag_overflow,
    unit_flag_left_set,
    mode_left_on,
    unwritten_read,
    tile_overlap,
    instruction_limit,
    exception,
    crash,
    mismatch,
    invalid,
  };
  /// A line of text about a line of source; the file is empty where there is none.
  struct Remark {
    Remark(Where where, std::string text)
        : file(where.file), line(where.line), text(std::move(text)) {}
    std::string file;
    int line;
    std::string text;
  };

  Diagnostic(Kind kind, const Site& site, std::string text);
  Diagnostic(Kind kind, std::string text) : Diagnostic(kind, Site{}, std::move(text)) {}

  Kind kind;
  Remark error;
  std::vector<Remark> notes;
  std::string fix;
  CoreId core;
  Pipe pipe;
  Cycles cycle;
  Index count = 1;
};

std::string_view name(Diagnostic::Kind kind);
/// The error, its notes and its fix, a line each, without the error's own place.
std::string message_of(const Diagnostic& diagnostic);
/// As a compiler would print it.
std::string to_string(const Diagnostic& diagnostic);

}  // namespace cubesim
