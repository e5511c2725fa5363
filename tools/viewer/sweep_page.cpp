#include <cmath>
#include <unordered_map>

#include "cubesim/tools/viewer/page.h"
#include "cubesim/tools/viewer/viewer.h"

namespace cubesim::viewer {
namespace {

using Entry = sweep::Results::Entry;
using Entries = std::vector<Entry>;

// Each distinct text once, and for each point the place of its own.
Json text_column(const Entries& entries, const std::function<std::string(const Entry&)>& text_of) {
  std::unordered_map<std::string, Index> places;
  Json texts = Json::array();
  Column codes;
  for (const Entry& entry : entries) {
    const auto [place, is_new] = places.try_emplace(text_of(entry), std::ssize(places));
    if (is_new) texts.push_back(place->first);
    codes.add(place->second);
  }
  return {{"texts", texts}, {"codes", codes.pack()}};
}

Json number_column(const Entries& entries, const std::function<Index(const Entry&)>& number_of) {
  Column numbers;
  for (const Entry& entry : entries) numbers.add(number_of(entry));
  return numbers.pack();
}

// As the sweep file spells it, since only a point that ran has the kernel's spelling.
std::string value_on(const std::string& axis, const Entry& entry) {
  const auto setting = std::ranges::find(entry.point, axis, &Setting::key);
  return setting == entry.point.end() ? "" : setting->value;
}

Json json_of(const sweep::Results::Problem& problem, const Entries& entries,
             const sweep::Study& study) {
  Json json{{"name", problem.name}, {"best", nullptr}};
  if (problem.winner) {
    const Entry* best = problem.ranking.front();
    json["best"] = {{"row", best - entries.data()},
                    {"verified", problem.winner->verified},
                    {"command", study.command(best->point)}};
  }
  return json;
}

}  // namespace

std::string sweep_page(const sweep::Results& results, const sweep::Study& study,
                       const std::vector<std::string>& axes) {
  const Entries& entries = results.entries();
  const auto texts = [&](std::string sweep::Row::*field) {
    return text_column(entries, [&](const Entry& entry) { return entry.row.*field; });
  };
  const auto status = [](const Entry& entry) { return std::string(name(entry.row.status)); };
  const auto cycles = [](const Entry& entry) { return entry.row.cycles; };
  const auto picoseconds = [](const Entry& entry) { return std::llround(entry.row.time_us * 1e6); };
  Json data{{"kernel", study.kernel.name},
            {"axes", Json::object()},
            {"problems", Json::array()},
            {"status", text_column(entries, status)},
            {"reason", texts(&sweep::Row::reason)},
            {"problem", texts(&sweep::Row::problem)},
            {"bound_by", texts(&sweep::Row::bound_by)},
            {"cycles", number_column(entries, cycles)},
            {"picoseconds", number_column(entries, picoseconds)}};
  for (const std::string& axis : axes) {
    data["axes"][axis] =
        text_column(entries, [&](const Entry& entry) { return value_on(axis, entry); });
  }
  for (const sweep::Results::Problem& problem : results.problems())
    data["problems"].push_back(json_of(problem, entries, study));
  return build_page("sweep", data);
}

}  // namespace cubesim::viewer
