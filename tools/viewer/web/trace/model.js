// A trace, by column. A slice is its number in the columns, and a lane is a run of those numbers.

import { unpackAll } from 'shared/data.js';
import { time } from 'shared/format.js';
import { Intervals, bisect } from 'trace/intervals.js';

/** In the order of Step::Kind. */
export const STEP_KINDS = ['launch', 'issue', 'work', 'sync', 'outside'];

export class Trace {
  static async load(data) {
    const [slices, path] = await Promise.all([data.slices, data.path].map(unpackAll));
    return new Trace({ ...data, slices, path });
  }

  constructor(data) {
    Object.assign(this, data);
    for (const core of this.cores) {
      for (const lane of core.lanes)
        Object.assign(lane, { core, end: lane.first + lane.count, critical: new Intervals() });
    }
    this.lanes = this.cores.flatMap((core) => core.lanes);
    this.#placePath();
  }

  #placePath() {
    const { path } = this;
    path.start = new Float64Array(path.cycles.length + 1);
    path.states = { busy: new Intervals(), flag: new Intervals() };
    path.cycles.forEach((cycles, step) => {
      const span = [path.start[step], path.start[step] + cycles];
      path.start[step + 1] = span[1];
      path.states[STEP_KINDS[path.kind[step]] === 'work' ? 'busy' : 'flag'].add(...span);
      this.laneOfStep(step)?.critical.add(...span);
    });
  }

  microseconds = (cycles) => cycles / this.clockMhz;
  duration = (cycles) => time(this.microseconds(cycles));
  operationOf = (slice) => this.operations[this.slices.operation[slice]];
  freeOf = (slice) => this.slices.start[slice] + this.slices.occupied[slice];
  endOf = (slice) => this.freeOf(slice) + this.slices.latency[slice];
  laneOf = (slice) => this.lanes[bisect(0, this.lanes.length, (i) => this.lanes[i].end > slice)];
  laneOfStep = (step) =>
    this.cores[this.path.core[step]]?.lanes.find(({ pipe }) => pipe === this.path.pipe[step]);

  /** Where a slice's box ends: instructions in flight together would overlap. */
  stopOf(slice, lane) {
    return Math.min(
      this.endOf(slice),
      slice + 1 < lane.end ? this.slices.start[slice + 1] : Infinity,
    );
  }

  /** The first slice of a lane that starts after `cycle`. */
  firstAfter(lane, cycle) {
    return bisect(lane.first, lane.end, (slice) => this.slices.start[slice] > cycle);
  }

  /** The slice at `cycle`, or else the nearest one within `slack` cycles. */
  sliceAt(lane, cycle, slack) {
    const next = this.firstAfter(lane, cycle);
    const behind = next > lane.first ? cycle - this.stopOf(next - 1, lane) : Infinity;
    const ahead = next < lane.end ? this.slices.start[next] - cycle : Infinity;
    if (Math.min(behind, ahead) > slack) return undefined;
    return behind <= ahead ? next - 1 : next;
  }

  stepAt(cycle) {
    const step = bisect(0, this.path.cycles.length, (i) => this.path.start[i + 1] > cycle);
    return step < this.path.cycles.length ? step : undefined;
  }

  /** The slice that this one waited for, if the trace has it. */
  causeOf(slice) {
    const { seq, after, afterCore } = this.slices;
    if (!after[slice]) return undefined;
    for (const lane of this.cores[afterCore[slice]]?.lanes ?? []) {
      const found = bisect(lane.first, lane.end, (other) => seq[other] >= after[slice]);
      if (found < lane.end && seq[found] === after[slice]) return found;
    }
    return undefined;
  }

  /** The time that a lane's slices spend in each state. */
  statesOf(lane) {
    if (lane.states) return lane.states;
    const [busy, memory, flag] = [new Intervals(), new Intervals(), new Intervals()];
    for (let slice = lane.first; slice < lane.end; slice++) {
      const { isWork, usesGm } = this.operationOf(slice);
      const stop = this.stopOf(slice, lane);
      const waitsFrom = usesGm
        ? Math.min(stop, this.freeOf(slice) - this.slices.stalled[slice])
        : stop;
      (isWork ? busy : flag).add(this.slices.start[slice], waitsFrom);
      memory.add(waitsFrom, stop);
    }
    lane.states = { busy, memory, flag };
    return lane.states;
  }
}
