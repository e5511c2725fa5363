#include <fmt/format.h>

#include <filesystem>

#include "cubesim/sim/support/output_file.h"
#include "cubesim/sim/support/text.h"
#include "cubesim/sim/trace/diff.h"
#include "cubesim/tools/cli/run_flags.h"
#include "cubesim/tools/viewer/viewer.h"

namespace cubesim::cli {
namespace {

struct JsonFlag : Parameters {
  JsonFlag() = default;
  Param<bool> json{*this, "json", false, "print it as JSON"};
};

struct PlainFlags final : JsonFlag {};

struct SummaryFlags final : JsonFlag {
  Param<std::string> csv{*this, "csv", kAuto,
                         "also write the vendor's PipeUtilization.csv to this file"};
};

struct ViewFlags final : Parameters {
  ViewFlags() = default;
  Param<std::string> output{*this, "output", kAuto,
                            "the page to write (default: the trace's name, in this folder)"};
};

using Printer = std::string (*)(const trace::Analysis&);

void print(const trace::Analysis& analysis, const JsonFlag& flags, Printer text, Printer json) {
  fmt::print("{}{}", (flags.json ? json : text)(analysis), flags.json ? "\n" : "");
}

void summary(const Arguments& files, const SummaryFlags& flags) {
  std::optional<OutputFile> csv;
  if (flags.csv.given()) {
    refuse_overwriting(flags.csv, files[0]);
    csv.emplace(flags.csv);
  }
  const trace::Trace trace = trace::read(files[0]);
  const trace::Analysis analysis(trace);
  if (csv) {
    csv->write(pipe_utilization_csv(analysis));
    csv->commit();
  }
  print(analysis, flags, trace::summary_text, trace::summary_json);
}

void stalls(const Arguments& files, const PlainFlags& flags) {
  print(trace::Analysis(trace::read(files[0])), flags, trace::stalls_text, trace::stalls_json);
}

void critical_path(const Arguments& files, const PlainFlags& flags) {
  print(trace::Analysis(trace::read(files[0])), flags, trace::critical_path_text,
        trace::critical_path_json);
}

void diff(const Arguments& files, const PlainFlags& flags) {
  const std::array traces{trace::read(files[0]), trace::read(files[1])};
  const trace::Analysis before(traces[0]);
  const trace::Analysis after(traces[1]);
  const trace::Diff changes(before, after);
  fmt::print("{}", flags.json ? diff_json(changes) + '\n' : diff_text(changes));
}

std::string page_name(std::filesystem::path trace) {
  if (trace.extension() == ".gz") trace.replace_extension();
  return trace.filename().replace_extension(".html");
}

void view(const Arguments& files, const ViewFlags& flags) {
  const std::string path = flags.output.given() ? *flags.output : page_name(files[0]);
  viewer::write_trace_page(files[0], path);
  fmt::print("The page is in {}\n", path);
}

struct Subcommand {
  std::string usage() const {
    return fmt::format("cubesim trace {} {} [OPTION]...", name, files == 1 ? "FILE" : "FILE FILE");
  }

  std::string_view name;
  std::size_t files;
  std::string_view summary;
  void (*run)(const Subcommand&, const Arguments&);
};

template <class Flags, void (*action)(const Arguments&, const Flags&)>
void with_flags(const Subcommand& command, const Arguments& arguments) {
  Flags flags;
  if (has_flag(arguments, "--help")) {
    return fmt::print("usage: {}\n\nIt shows {}.\n\n{}", command.usage(), command.summary,
                      describe_own_flags(flags));
  }
  const Arguments files = apply_own_flags(arguments, flags, command.files);
  if (files.size() < command.files)
    refuse("name {}\nusage: {}", command.files == 1 ? "a trace" : "two traces", command.usage());
  action(files, flags);
}

constexpr std::array kSubcommands{
    Subcommand{"summary", 1, "what bounds the kernel, which lines to change, and the gain",
               with_flags<SummaryFlags, summary>},
    Subcommand{"stalls", 1, "where the pipes wait, by pipe, cause and line",
               with_flags<PlainFlags, stalls>},
    Subcommand{"critical-path", 1, "the chain of instructions that sets the time, by line",
               with_flags<PlainFlags, critical_path>},
    Subcommand{"diff", 2, "what changed from the first run to the second",
               with_flags<PlainFlags, diff>},
    Subcommand{"view", 1, "the summary, the timeline and the source, as one HTML page",
               with_flags<ViewFlags, view>},
};

}  // namespace

int trace_command(const Arguments& arguments) {
  std::string usage = "usage:";
  std::vector<std::string> names;
  for (const Subcommand& command : kSubcommands) {
    usage += fmt::format("\n  {}\n      {}", command.usage(), command.summary);
    names.emplace_back(command.name);
  }
  if (arguments.empty()) refuse("say what to do with a trace\n{}", usage);
  if (arguments[0] == "--help") {
    fmt::print("{}\n\n'cubesim run KERNEL --trace FILE' writes a trace.\n", usage);
    return 0;
  }
  const Subcommand& command = kSubcommands.at(find_name("trace command", arguments[0], names));
  command.run(command, {arguments.begin() + 1, arguments.end()});
  return 0;
}

}  // namespace cubesim::cli
