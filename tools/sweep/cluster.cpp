#include "cubesim/tools/sweep/cluster.h"

#include "cubesim/sim/trace/json_value.h"
#include "cubesim/tools/runner/kernel_cache.h"
#include "cubesim/tools/runner/user_kernel.h"
#include "cubesim/tools/runner/version.h"

namespace cubesim {

void to_json(Json& json, const Setting& setting) {
  json = {setting.key, setting.value, setting.origin};
}
void from_json(const Json& json, Setting& setting) {
  setting = {json.at(0), json.at(1), json.at(2)};
}

namespace sweep {
namespace {

using Seconds = std::chrono::duration<double>;

// Long beside what Dask takes for a task, and short enough to lose or to wait for at the end.
constexpr Seconds kBatchTime{1.0};
constexpr Index kFirstBatch = 8;
constexpr Index kMaxBatch = 2000;
constexpr Index kBatchesPerSlot = 3;

constexpr std::array kStudyLists{&Study::params, &Study::options, &Study::chip_overrides,
                                 &Study::inputs};

std::string encode_job(const Study& study, const std::vector<std::string>& chips) {
  Json lists{study.subject};
  for (const auto list : kStudyLists) lists.push_back(study.*list);
  StandIns::Paths files;
  if (is_kernel_source(study.subject)) files[study.subject] = compile_kernel(study.subject);
  for (const Setting& input : study.inputs) files[input.value] = input.value;
  for (const std::string& chip : chips) {
    for (const std::string& file : files_of_chip(chip)) files[file] = file;
  }
  return one_line({{"version", full_version()}, {"study", one_line(lists)}, {"files", files}});
}

Study decode_study(const std::string& text, const StandIns::Paths& files) {
  const Json lists = Json::parse(text);
  const std::string subject = lists.at(0);
  Study study(is_kernel_source(subject) ? load_compiled_kernel(files.at(subject), subject)
                                        : find_kernel(subject),
              {{"kernel", subject}});
  for (std::size_t i = 0; i < kStudyLists.size(); ++i)
    lists.at(i + 1).get_to(study.*kStudyLists[i]);
  return study;
}

// Keeps every slot of the cluster supplied with batches of about kBatchTime.
class Dispatcher {
 public:
  Dispatcher(LineSocket& relay, const NextTask& next, const OnRow& done)
      : relay_(relay), next_(next), done_(done) {}

  void set_slots(Index slots) { slots_ = std::max<Index>(slots, 1); }
  bool finished() const { return !has_more_ && waiting_.empty() && out_.empty(); }

  void send_batches() {
    while (std::ssize(out_) < kBatchesPerSlot * slots_) {
      draw_tasks();
      if (waiting_.empty()) return;
      // The last batches get smaller, so that the slots end together.
      const Index size = std::min(batch_size_, ceil_div(std::ssize(waiting_), 2 * slots_));
      std::vector<Task>& tasks = out_[++batches_];
      Json batch{batches_};
      for (; std::ssize(tasks) < size; waiting_.pop_front())
        batch.push_back(encode(tasks.emplace_back(std::move(waiting_.front()))));
      relay_.send_line(one_line(batch));
    }
  }

  // It has the rows of the first tasks of a batch. The others are sent again.
  void take_answer(const Json& answer) {
    const std::vector<Task> tasks = std::move(out_.at(answer.at("batch")));
    out_.erase(answer.at("batch").get<Index>());
    const Json& rows = answer.at("rows");
    for (std::size_t i = 0; i < rows.size(); ++i) {
      auto row = decode_row(rows[i]);
      if (!row) refuse("a worker of the cluster gave no readable answer");
      done_(tasks.at(i), std::move(row->second));
    }
    waiting_.insert(waiting_.begin(), tasks.begin() + std::ssize(rows), tasks.end());
    const double fitting =
        static_cast<double>(rows.size()) * kBatchTime.count() / answer.at("seconds").get<double>();
    batch_size_ = static_cast<Index>(std::clamp<double>(fitting, 1, kMaxBatch));
  }

 private:
  void draw_tasks() {
    while (has_more_ && std::ssize(waiting_) < 2 * slots_ * batch_size_) {
      std::optional<Task> task = next_();
      has_more_ = task.has_value();
      if (task) waiting_.push_back(std::move(*task));
    }
  }

  LineSocket& relay_;
  const NextTask& next_;
  const OnRow& done_;
  bool has_more_ = true;
  Index slots_ = 1;
  Index batch_size_ = kFirstBatch;
  Index batches_ = 0;
  std::deque<Task> waiting_;
  std::map<Index, std::vector<Task>> out_;
};

}  // namespace

void run_on_cluster(LineSocket& relay, const Study& study, const std::vector<std::string>& chips,
                    const NextTask& next, const OnRow& done, const OnWait& on_wait) {
  relay.send_line(encode_job(study, chips));
  Dispatcher dispatcher(relay, next, done);
  while (!dispatcher.finished()) {
    const std::optional<std::string> line = relay.read_line(on_wait);
    if (!line) refuse("the link to the Dask scheduler has ended; the points so far are kept");
    const Json message = Json::parse(*line);
    if (message.at(0) == "error") refuse("{}", message.at(1).get<std::string>());
    if (message.at(0) == "slots") dispatcher.set_slots(message.at(1));
    if (message.at(0) == "answer")
      dispatcher.take_answer(Json::parse(message.at(1).get<std::string>()));
    dispatcher.send_batches();
  }
}

std::string run_batch(const std::string& study_text, const StandIns::Paths& files,
                      const std::string& batch_text) {
  const auto start = std::chrono::steady_clock::now();
  const auto elapsed = [&] { return Seconds(std::chrono::steady_clock::now() - start); };
  const Study study = decode_study(study_text, files);
  const StandIns stand_ins(files);
  const Json batch = Json::parse(batch_text);
  Json rows = Json::array();
  WorkerPool(study, 1).run(
      [&]() -> std::optional<Task> {
        // Points differ in cost, so a batch can turn out far too long.
        if (rows.size() + 1 == batch.size() || (!rows.empty() && elapsed() > 2 * kBatchTime))
          return std::nullopt;
        return decode_task(batch.at(rows.size() + 1));
      },
      [&](const Task& task, const Row& row) { rows.push_back(encode(task.number, row)); });
  return one_line({{"batch", batch.at(0)}, {"rows", rows}, {"seconds", elapsed().count()}});
}

}  // namespace sweep
}  // namespace cubesim
