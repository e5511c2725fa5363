#include "cubesim/sim/api/ring.h"

#include <exception>

namespace cubesim {

Stages::Stages(Core& core, std::string_view name, Index count, Handoff handoff, Where where)
    : core_(core), name_(name), where_(where), uses_flags_(handoff.uses_flags) {
  if (count < 1 || count > kFlagIds) {
    refuse("{}:{}: '{}' has {} stages, but must have 1 to {}", where.file, where.line, name, count,
           kFlagIds);
  }
  stages_.resize(count);
  if (!uses_flags_) return;
  for (Stage& stage : stages_) {
    stage.full = core.buffers().take_flag(handoff.producer, handoff.consumer, name, where);
    stage.free = core.buffers().take_flag(handoff.consumer, handoff.producer, name, where);
    // The producer may not have reached an earlier ring's last wait on this flag yet.
    if (core.buffers().was_returned(stage.free)) core.sync(stage.full, where);
    core.set_flag(stage.free, where);
  }
}

Stages::~Stages() {  // NOLINT(bugprone-exception-escape)
  if (!uses_flags_ || std::uncaught_exceptions() > 0) return;
  // A stage that was never popped has no free flag to wait for; its full flag is reported at exit.
  const auto free_stages = std::ssize(stages_) - published_ - (acquired_ ? 1 : 0);
  for (int i = 0, stage = acquired_ ? after(back_) : back_; i < free_stages;
       ++i, stage = after(stage)) {
    core_.try_issue(stages_[stage].free.to, WaitFlag{stages_[stage].free}, where_);
  }
  for (const Stage& stage : stages_) {
    core_.buffers().return_flag(stage.full);
    core_.buffers().return_flag(stage.free);
  }
}

int Stages::acquire(Where where) {
  if (acquired_) misuse("acquire() twice with no publish() between", where);
  if (!has_room())
    misuse("every stage is full, so the producer would wait for ever; pop() one first", where);
  acquired_ = true;
  if (uses_flags_) core_.wait_flag(stages_[back_].free, where);
  return back_;
}

void Stages::publish(Where where) {
  if (!acquired_) misuse("publish() with no acquire() before it", where);
  if (uses_flags_) core_.set_flag(stages_[back_].full, where);
  acquired_ = false;
  back_ = after(back_);
  ++published_;
}

void Stages::wait_for_front(Where where) {
  if (published_ == 0)
    misuse("it is empty, so the consumer would wait for ever; push() first", where);
  if (uses_flags_) core_.wait_flag(stages_[front_].full, where);
  front_ready_ = true;
}

void Stages::pop(Where where) {
  const int stage = front(where);
  if (uses_flags_) core_.set_flag(stages_[stage].free, where);
  front_ready_ = false;
  front_ = after(stage);
  --published_;
}

void Stages::misuse(std::string_view problem, Where where) {
  core_.fail(fmt::format("the ring '{}': {}", name_, problem), where);
}

}  // namespace cubesim
