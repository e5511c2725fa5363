#include "cubesim/tools/cli/run_flags.h"

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <set>

#include "cubesim/sim/support/text.h"

namespace cubesim::cli {
namespace {

namespace po = boost::program_options;

std::string dashed(std::string name) {
  std::ranges::replace(name, '_', '-');
  return name;
}

void add_flags(po::options_description& flags, const Parameters& parameters,
               bool booleans_are_switches) {
  for (const Parameter* parameter : parameters.parameters()) {
    const std::string flag = dashed(parameter->name());
    const std::optional<ParamValue> value = parameter->report();
    const bool is_boolean = parameter->syntax() == "BOOL";
    std::string help = parameter->help();
    auto* semantic = po::value<std::string>()->value_name(parameter->syntax());
    if (is_boolean && booleans_are_switches) {
      semantic->zero_tokens();
    } else if (value) {
      help += fmt::format(" (default: {})", to_string(*value));
    }
    if (is_boolean && !booleans_are_switches) semantic->implicit_value("true", "");
    flags.add_options()(flag.c_str(), semantic, help.c_str());
  }
}

constexpr unsigned kWidth = 110;

po::options_description own_flags(const Parameters* own) {
  po::options_description flags("Options", kWidth);
  if (own != nullptr) add_flags(flags, *own, true);
  return flags;
}

po::options_description all_flags(const Parameters* kernel, const Parameters* command = nullptr) {
  po::options_description common = own_flags(command);
  add_flags(common, RunOptions{}, true);
  common.add_options()("in", po::value<std::string>()->value_name("NAME=FILE"),
                       "read an input from a .npy or .bin file");
  common.add_options()("out", po::value<std::string>()->value_name("NAME=FILE"),
                       "write an output to a .npy or .bin file");
  common.add_options()("chip.*", po::value<std::string>()->value_name("VALUE"),
                       "change a value of the profile, as in --chip.l2.bytes");
  common.add_options()("json", "print the report as JSON")("help", "show this");
  po::options_description all(kWidth);
  if (kernel != nullptr) {
    po::options_description own("Parameters", kWidth);
    add_flags(own, *kernel, false);
    for (const auto& flag : own.options()) {
      if (common.find_nothrow(flag->long_name(), false, true) == nullptr) continue;
      refuse("the kernel's parameter '{}' has the name of an option of the command; rename it",
             flag->long_name());
    }
    all.add(own);
  }
  return all.add(common);
}

std::vector<po::option> parse(Arguments arguments, const po::options_description& flags) {
  for (std::string& argument : arguments) {
    if (argument.starts_with("--"))
      std::replace(argument.begin(), std::ranges::find(argument, '='), '_', '-');
  }
  namespace style = po::command_line_style;
  try {
    return po::command_line_parser(arguments)
        .options(flags)
        .style(style::allow_long | style::long_allow_adjacent | style::long_allow_next |
               style::long_case_insensitive)
        .allow_unregistered()
        .run()
        .options;
  } catch (const po::error& error) {
    refuse("{}", error.what());
  }
}

Setting parse_file_flag(const po::option& flag) {
  const std::string& text = flag.value.at(0);
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos)
    refuse("--{} takes NAME=FILE, not '{}'", flag.string_key, text);
  return {text.substr(0, equals), text.substr(equals + 1)};
}

[[noreturn]] void refuse_unknown(const std::string& flag, const po::options_description& flags) {
  std::vector<std::string> known;
  for (const auto& each : flags.options()) known.push_back(fmt::format("--{}", each->long_name()));
  refuse("unknown flag '--{}'; {}", flag, suggest("--" + flag, known));
}

// Refuses unknown and repeated flags. Returns the arguments that are not flags.
template <class Visit>
Arguments for_each_flag(const Arguments& arguments, const po::options_description& flags,
                        std::size_t max_subjects, Visit visit) {
  Arguments subjects;
  std::set<std::string> seen;
  for (const po::option& option : parse(arguments, flags)) {
    const std::string& key = option.string_key;
    if (option.unregistered) refuse_unknown(key, flags);
    if (key.empty()) {
      if (subjects.size() == max_subjects)
        refuse("unexpected argument '{}'; flags start with --", option.value.at(0));
      subjects.push_back(option.value.at(0));
      continue;
    }
    const std::string what =
        key == "in" || key == "out" ? key + " " + parse_file_flag(option).key : key;
    if (!seen.insert(what).second) refuse("--{} is given twice", what);
    visit(option, Setting{"--" + key, option.value.empty() ? "true" : option.value[0]});
  }
  return subjects;
}

std::string describe(const po::options_description& flags) {
  std::ostringstream text;
  text << flags;
  return text.str();
}

}  // namespace

bool has_flag(const Arguments& arguments, std::string_view flag) {
  return std::ranges::find(arguments, flag, lowercase) != arguments.end();
}

std::optional<std::string> find_subject(const Arguments& arguments, const Parameters* own) {
  bool is_a_value = false;  // of a flag that only the kernel knows
  for (const po::option& option : parse(arguments, all_flags(nullptr, own))) {
    if (option.string_key.empty() && !is_a_value) return option.value.at(0);
    is_a_value = option.unregistered && option.value.empty();
  }
  return std::nullopt;
}

void apply_flags(const Arguments& arguments, const Parameters& kernel, RunRequest& request,
                 Parameters* own) {
  for_each_flag(
      arguments, all_flags(&kernel, own), 1, [&](const po::option& option, const Setting& setting) {
        const std::string& key = option.string_key;
        if (key == "in" || key == "out") {
          (key == "in" ? request.inputs : request.outputs).push_back(parse_file_flag(option));
        } else if (own != nullptr && own->has(key)) {
          own->set(setting);
        } else if (key != "json") {
          request.set(setting);
        }
      });
}

std::string describe_flags(const Parameters* kernel, const Parameters* own) {
  return describe(all_flags(kernel, own));
}

Arguments apply_own_flags(const Arguments& arguments, Parameters& own, std::size_t max_subjects) {
  return for_each_flag(
      arguments, own_flags(&own), max_subjects,
      [&](const po::option& /*option*/, const Setting& setting) { own.set(setting); });
}

std::string describe_own_flags(const Parameters& own) { return describe(own_flags(&own)); }

}  // namespace cubesim::cli
