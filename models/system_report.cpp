// How a finished launch becomes a report.

#include "cubesim/models/system.h"

namespace cubesim::model {

Report SystemModule::summarise() const {
  Report report;
  report.chip = chip_.name;
  report.finished = !launch_->stopped;
  report.instructions = launch_->instructions;
  report.diagnostics = launch_->findings.take();
  report.ranks = launch_->grid.ranks;
  L2::Statistics traffic;
  for (Index rank = 0; rank < report.ranks; ++rank) {
    report.cycles = std::max(report.cycles, chips_[rank].end());
    traffic += chips_[rank].traffic();
  }
  report.time_us = chip_.microseconds(report.cycles);

  const CoreMix mix = launch_->grid.mix;
  const auto add_pipe = [&](Pipe pipe, CoreKind kind) {
    double busy = 0;
    double occupied = 0;
    double active = 0;
    for (const CoreModule* core : cores_) {
      if (core->id.kind != kind || core->queue(pipe) == nullptr) continue;
      busy += static_cast<double>(core->queue(pipe)->busy);
      occupied += static_cast<double>(core->queue(pipe)->occupied);
      active += static_cast<double>(core->active());
    }
    report.pipes.push_back({pipe_name(pipe, kind, mix != CoreMix::vector),
                            busy / std::max(active, 1.0), occupied / std::max(active, 1.0)});
  };
  for (const Pipe pipe : kAllPipes) {
    add_pipe(pipe, mix == CoreMix::vector || pipe == Pipe::V ? CoreKind::vector : CoreKind::cube);
  }
  for (const Pipe pipe : {Pipe::S, Pipe::MTE2, Pipe::MTE3}) {
    if (mix == CoreMix::both) add_pipe(pipe, CoreKind::vector);
  }
  for (const Space buffer : kBuffers) {
    Index used = 0;
    for (const CoreModule* core : cores_) used = std::max(used, core->used(buffer));
    report.buffers.push_back({buffer, used, chip_.buffers[buffer]});
  }

  const auto ratio = [](auto part, auto whole) {
    return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
  };
  report.gm_bytes = traffic.core_bytes;
  report.hbm_bytes = traffic.hbm_bytes;
  report.link_bytes = traffic.link_bytes;
  report.hbm_utilisation =
      ratio(traffic.hbm_bytes, chip_.bytes_per_cycle(chip_.hbm.gb_per_s) *
                                   static_cast<double>(report.ranks * report.cycles));
  report.l2_hit_ratio = ratio(traffic.lines_read - traffic.lines_missed, traffic.lines_read);
  return report;
}

}  // namespace cubesim::model
