#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "cubesim/models/gm_port.h"
#include "cubesim/sim/check/clock.h"
#include "cubesim/sim/support/fifo.h"

namespace cubesim::model {

/// One pipe of a core: an in-order queue, and the times that its instructions have reached.
class PipeQueue : public sc_core::sc_module {
 public:
  struct Entry {
    Instruction instruction;
    Serial serial = 0;
    Serial issued_after = 0;  // see Event
    Cycles time = 0;          // when it entered the queue; once it is retired, when it left
  };

  PipeQueue(const sc_core::sc_module_name& name, Pipe pipe, Index depth)
      : sc_module(name), pipe(pipe), depth_(static_cast<int>(depth)) {}

  void begin_launch() {
    head_ = tail_ = entries_.data();
    size_ = 0;
    retired_ = 0;
    next_note_ = -1;
    free_at = done_at = busy = occupied = 0;
    for (Entry& entry : entries_) entry.time = 0;
    notes_.clear();
    if (port) port->state = GmPort::State::idle;
  }

  bool empty() const { return size_ == 0; }
  Entry& front() { return *head_; }
  const Entry& at(int position) const {
    return entries_[(head_ - entries_.data() + position) % depth_];
  }
  int size() const { return size_; }

  /// It has no slots until it is first used.
  bool has_room() const { return size_ < slots_; }
  void make_slots() {
    if (slots_ > 0) return;
    entries_.resize(slots_ = depth_);
    head_ = tail_ = entries_.data();
  }
  /// The next slot, which still tells when its last instruction left it.
  Entry& push() {
    ++size_;
    Entry& entry = *std::exchange(tail_, after(tail_));
    __builtin_prefetch(&tail_->time);  // Other cores have run since it was last used.
    return entry;
  }

  /// When the front instruction can start, if it waits for nothing else.
  Cycles ready_at() { return std::max(front().time, free_at); }

  void retire(Cycles free) {
    front().time = free_at = free;
    head_ = after(head_);
    --size_;
    if (++retired_ == next_note_) [[unlikely]]
      run_notes();
  }

  /// Counts [start, end) as busy. A pipe is busy while it waits for memory, as the profiler has it.
  void work(Cycles start, Cycles free, Cycles end) {
    occupied += free - start;
    busy += std::max(end, done_at) - std::max(start, done_at);
    done_at = std::max(done_at, end);
  }

  /// Runs `action` once everything now in the queue has retired.
  void then(std::function<void()> action) {
    if (empty()) return action();
    notes_.push() = {retired_ + size_, std::move(action)};
    next_note_ = notes_.front().position;
  }

  const Pipe pipe;
  Cycles free_at = 0;  // for the next instruction to start
  Cycles done_at = 0;  // all reads and writes so far have finished
  Cycles busy = 0;
  Cycles occupied = 0;

 private:
  struct Note {
    Index position;
    std::function<void()> action;
  };
  Entry* after(Entry* slot) {
    return ++slot == std::to_address(entries_.end()) ? entries_.data() : slot;
  }
  [[gnu::noinline]] void run_notes() {
    for (; !notes_.empty() && notes_.front().position == retired_; notes_.pop())
      std::exchange(notes_.front().action, {})();
    next_note_ = notes_.empty() ? -1 : notes_.front().position;
  }

  int depth_;
  int slots_ = 0;
  int size_ = 0;
  Entry* head_ = nullptr;
  Entry* tail_ = nullptr;
  Index retired_ = 0;
  Index next_note_ = -1;
  std::vector<Entry> entries_;
  Fifo<Note> notes_;

 public:
  std::optional<GmPort> port;  // last, since it is large
};

}  // namespace cubesim::model
