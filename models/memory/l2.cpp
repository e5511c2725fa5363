#include "cubesim/models/memory/l2.h"

#include <climits>
#include <utility>

namespace cubesim::model {
namespace {

// Rows that are a large power of two apart fall into fewer banks, unless each is long enough to
// cover many. It is 1 for rows of up to 1 KiB that are 32 KiB apart, the most that has been
// measured, and is assumed to stop at twice that.
double aliasing_of(const Transfer& transfer) {
  const Range& rows = transfer.ranges.front();
  const Index alignment = rows.count > 1 ? rows.stride & -rows.stride : 0;
  const double relative = static_cast<double>(alignment) / 32768;
  return std::min(relative * relative, 2.0) * std::min(1024 / static_cast<double>(rows.run), 1.0);
}

}  // namespace

L2::L2(const sc_core::sc_module_name& name, const Chip& chip, const Timebase& time, L2Lines& lines,
       int rank)
    : sc_module(name),
      chip_(chip),
      time_(time),
      lines_(lines),
      rank_(rank),
      agenda_("agenda", time,
              [this](Step& step, Cycles now) { (this->*step.action)(*step.port, now); }),
      reads_(channel("reads", 1)),
      writes_(channel("writes", chip.l2.write_cost)) {
  memory.bind(*this);
  links.bind(*this);
}

SharedBandwidth L2::channel(const char* name, double cost) {
  return {name, time_, chip_.bytes_per_cycle(chip_.l2.gb_per_s) * chip_.l2.efficiency / cost,
          chip_.l2.queueing,
          [this](void* port, Cycles now) { finish(*static_cast<Port*>(port), now); }};
}

tlm::tlm_target_socket<>& L2::add_port() {
  return ports_.emplace_back(*this, static_cast<int>(ports_.size())).socket;
}

L2::Port::Port(L2& cache, int rank)
    : cache(cache), rank(rank), socket(fmt::format("l2_port{}", rank).c_str()) {
  socket.bind(*this);
  fill.port = write_back.port = this;
}

tlm::tlm_sync_enum L2::Port::nb_transport_fw(tlm::tlm_generic_payload& payload,
                                             tlm::tlm_phase& /*phase*/, sc_core::sc_time& delay) {
  this->payload = &payload;
  transfer = &static_cast<Payload<Transfer>&>(payload).extension;
  cache.agenda_.post(cache.time_.cycles_at(delay), rank, {this, &L2::look_up});
  return tlm::TLM_ACCEPTED;
}

void L2::look_up(Port& port, Cycles now) {
  statistics.core_bytes += port.payload->get_data_length();
  port.started = port.filled = now;
  port.leader = nullptr;
  port.transfer->hbm_bytes = port.transfer->refetched_bytes = 0;
  const GmWork& work = port.transfer->work;
  port.cycles = work.cycles +
                static_cast<double>(join_sharers(port) * work.requests) * chip_.l2.same_line_cycles;
  if (port.transfer->bypass_l2 || port.transfer->owner != rank_) {
    port.hit_share = 0;
    describe_misses(port);
    return ask_memory(port, port.fill, port.payload->get_command(), work.bytes);
  }
  const bool writes = port.payload->is_write();
  const L2Lines::Lookup lookup = lines_.touch(port.transfer->ranges, writes);
  // A plain write takes its lines without fetching them.
  const Index fetched = writes && !port.transfer->atomic ? 0 : lookup.misses;
  if (!writes) {
    statistics.lines_read += lookup.lines;
    statistics.lines_missed += lookup.misses;
    port.transfer->refetched_bytes = lookup.evicted_earlier * chip_.l2.line_bytes;
  }
  port.stamp = lookup.stamp;
  // A write that has to wait for a dirty line to leave is held up as a miss is.
  const Index slow = writes ? std::clamp(lookup.written_back, fetched, lookup.lines) : fetched;
  port.hit_share = 1 - static_cast<double>(slow) / static_cast<double>(lookup.lines);
  describe_misses(port);
  if (fetched > 0)
    ask_memory(port, port.fill, tlm::TLM_READ_COMMAND, fetched * chip_.l2.line_bytes);
  if (lookup.written_back > 0) {
    port.write_back.extension.cycles = port.fill.extension.cycles;
    ask_memory(port, port.write_back, tlm::TLM_WRITE_COMMAND,
               lookup.written_back * chip_.l2.line_bytes);
  }
  if (!writes) follow_fill(port, lookup.newest_hit);
  if (port.awaited > 0 || port.leader != nullptr) waiting_.push_back(&port);
  if (port.awaited == 0) stream(port, now);
}

// Transfers that start at one line go through the same lines together, and take turns at each.
// Returns how many this one finds in flight.
Index L2::join_sharers(const Port& port) {
  const Index line = first_line_of(port);
  const Index sharers = std::ranges::count(first_lines_, line);
  first_lines_.push_back(line);
  return sharers;
}

// A miss keeps its place in the engine's window for longer than a hit does, and more so if it has
// to open a page.
void L2::describe_misses(Port& port) const {
  const GmWork& work = port.transfer->work;
  const double share = 1 - port.hit_share;
  const auto bursts = static_cast<double>(work.bursts);
  port.fill.extension.bursts = share * (bursts + static_cast<double>(work.fragments));
  port.fill.extension.cycles =
      share * (port.cycles + static_cast<double>(work.requests) * chip_.hbm.miss_cycles +
               bursts * chip_.hbm.burst_cycles);
}

// Lines that are still on their way from main memory hit, but cannot arrive before they do.
void L2::follow_fill(Port& port, L2Lines::Stamp newest_hit) {
  const auto leader = std::ranges::find(waiting_, newest_hit, &Port::stamp);
  if (leader == waiting_.end()) return;
  port.leader = *leader;
  port.leader->followers.push_back(&port);
}

void L2::ask_memory(Port& port, Port::Request& request, tlm::tlm_command command, Index bytes) {
  const bool is_local = port.transfer->owner == rank_;
  (is_local ? statistics.hbm_bytes : statistics.link_bytes) += bytes;
  port.transfer->hbm_bytes += is_local ? bytes : 0;
  request.extension.rank = rank_;
  request.extension.owner = port.transfer->owner;
  ++port.awaited;
  request.set_command(command);
  request.set_address(first_line_of(port));
  request.set_data_length(static_cast<unsigned>(std::min<Index>(bytes, UINT_MAX)));
  request.set_streaming_width(request.get_data_length());
  request.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
  tlm::tlm_phase phase = tlm::BEGIN_REQ;
  sc_core::sc_time delay;
  const tlm::tlm_sync_enum answer =
      (is_local ? memory : links)->nb_transport_fw(request, phase, delay);
  if (answer == tlm::TLM_COMPLETED || (answer == tlm::TLM_UPDATED && phase == tlm::BEGIN_RESP)) {
    agenda_.post(time_.cycles_at(delay), port.rank, {&port, &L2::memory_answered});
  }
}

tlm::tlm_sync_enum L2::nb_transport_bw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                       sc_core::sc_time& delay) {
  if (phase != tlm::BEGIN_RESP) return tlm::TLM_ACCEPTED;
  Port& port = *static_cast<Port::Request&>(payload).port;
  port.filled = std::max(port.filled, time_.cycles_at(delay));
  agenda_.post(time_.now(), port.rank, {&port, &L2::memory_answered});
  return tlm::TLM_COMPLETED;
}

void L2::memory_answered(Port& port, Cycles now) {
  if (--port.awaited > 0) return;
  if (port.leader == nullptr) release_followers(port, now);
  stream(port, now);
}

void L2::release_followers(Port& port, Cycles now) {
  std::erase(waiting_, &port);
  for (Port* follower : port.followers) {
    follower->leader = nullptr;
    follower->filled = std::max(follower->filled, port.filled);
    if (follower->awaited == 0) release_followers(*follower, now);
    if (std::exchange(follower->streamed, false))
      agenda_.post(now, follower->rank, {follower, &L2::finish});
  }
  port.followers.clear();
}

void L2::stream(Port& port, Cycles now) {
  // However fast main memory was, the whole transfer still has to pass the core's port.
  const double whole = std::max(port.cycles, port.transfer->least_cycles);
  const double cycles =
      std::max(port.cycles * port.hit_share, whole - static_cast<double>(now - port.started));
  if (cycles <= 0) return finish(port, now);
  const double load = static_cast<double>(port.transfer->work.bytes) * port.hit_share *
                      (1 + chip_.l2.aliasing_cost * aliasing_of(*port.transfer));
  (port.payload->is_write() ? writes_ : reads_).start(&port, load, cycles, now);
}

void L2::finish(Port& port, Cycles now) {
  if (port.leader != nullptr) {
    port.streamed = true;
    return;
  }
  tlm::tlm_generic_payload& payload = *port.payload;
  *std::ranges::find(first_lines_, first_line_of(port)) = first_lines_.back();
  first_lines_.pop_back();
  tlm::tlm_phase phase = tlm::END_REQ;
  sc_core::sc_time delay;
  port.socket->nb_transport_bw(payload, phase, delay);
  payload.set_response_status(tlm::TLM_OK_RESPONSE);
  phase = tlm::BEGIN_RESP;
  delay = time_.until(std::max(now, port.filled) + port.transfer->latency);
  port.socket->nb_transport_bw(payload, phase, delay);
}

}  // namespace cubesim::model
