// Draws the timeline. A frame takes time by its pixels, however many slices are in view.

import { token } from 'shared/theme.js';
import { Strips } from 'trace/strips.js';

const BOX_TOP = 2;
const BOX_HEIGHT = 14;
const LEAST_BOX = 5;
const LEAST_LABEL = 34;
const TICK_PIXELS = 110;

/** GB/s in one stretch of a series of traffic. */
export const rateOf = (trace, series, stretch) =>
  ((series[stretch] ?? 0) * trace.clockMhz) / trace.traffic.stretch / 1000;

export class Painter {
  #strips;

  constructor(trace, view, rows) {
    Object.assign(this, { trace, view, rows });
    this.#strips = new Strips(view);
  }

  /** `marks` has the `search`, whether the path `isLit`, and the slices to `outline`. */
  paint(context, width, height, scrollTop, marks) {
    Object.assign(this, { context, width, height, scrollTop });
    const shown = this.rows.scrolling.filter(
      (row) => this.#y(row) + row.height > this.rows.fixedHeight && this.#y(row) < height,
    );
    const ticks = this.#ticks();
    this.#strips.begin(width, height);
    for (const { x } of ticks) this.#box('well', Math.round(x), 0, 1, height);
    for (const row of shown) if (row.core) this.#paintCore(row);
    this.#paintLanes(
      shown.filter(({ lane }) => lane),
      marks,
    );
    for (const slice of marks.outline) this.#paintOutline(slice);

    this.#box('card', 0, 0, width, this.rows.fixedHeight);
    this.#box('rule', 0, this.rows.fixedHeight, width, 1);
    this.#strips.begin(width, height);
    for (const row of this.rows.fixed) {
      if (row.kind === 'ruler') this.#paintRuler(row, ticks);
      if (row.kind === 'traffic') this.#paintTraffic(row);
      if (row.kind === 'path')
        this.#strips.add(
          { critical: this.trace.path.states.busy, flag: this.trace.path.states.flag },
          row.top + 6,
          8,
        );
    }
    this.#strips.draw(context, width, 0, this.rows.fixedHeight);
  }

  #x = (cycle) => ((cycle - this.view.from) * this.width) / this.view.size;
  #y = (row) => row.top - this.scrollTop;
  // Far outside the canvas, its coordinates lose their precision.
  #nearX = (cycle) => Math.max(-4, Math.min(this.#x(cycle), this.width + 4));

  #box(colour, ...box) {
    this.context.fillStyle = token(colour);
    this.context.fillRect(...box);
  }

  #text(colour, text, x, y) {
    this.context.fillStyle = token(colour);
    this.context.fillText(text, x, y);
  }

  #ticks() {
    const [from, size] = [this.view.from, this.view.size].map(this.trace.microseconds);
    const least = (size * TICK_PIXELS) / this.width;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
    const digits = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
    const ticks = [];
    for (let i = Math.ceil(from / step); i * step < from + size; i++) {
      ticks.push({ x: ((i * step - from) * this.width) / size, text: (i * step).toFixed(digits) });
    }
    return ticks;
  }

  #paintRuler({ height }, ticks) {
    for (const { x, text } of ticks) {
      this.#box('rule', Math.round(x), 4, 1, height - 4);
      if (x + 8 + this.context.measureText(text).width < this.width)
        this.#text('muted', text, x + 5, height / 2);
    }
  }

  #paintTraffic({ top, height, rate, series }) {
    const { context, trace, view } = this;
    const { stretch } = trace.traffic;
    const yOf = (value) => top + height - 1 - (height - 4) * Math.min(value / rate, 1);
    context.beginPath();
    context.moveTo(-4, yOf(0));
    for (let i = Math.floor(view.from / stretch); i * stretch < view.from + view.size; i++) {
      const y = yOf(
        Object.values(series).reduce((sum, values) => sum + rateOf(trace, values, i), 0),
      );
      context.lineTo(this.#nearX(i * stretch), y);
      context.lineTo(this.#nearX((i + 1) * stretch), y);
      if (i >= trace.traffic.hbm.length) break;
    }
    context.lineTo(this.width + 4, yOf(0));
    context.fillStyle = `${token('memory')}aa`;
    context.fill();
    this.#box('rule', 0, yOf(0), this.width, 1);
  }

  #paintCore(row) {
    this.#box('well', 0, this.#y(row), this.width, row.height);
    if (!row.core.hasWork) this.#text('muted', 'no work', 6, this.#y(row) + row.height / 2);
  }

  #paintLanes(rows, { search, isLit }) {
    const { trace, view } = this;
    for (const row of rows) {
      const { lane } = row;
      const y = this.#y(row) + BOX_TOP;
      // Slices that can be told apart get straight edges.
      const inView = trace.firstAfter(lane, view.cycleAt(1)) - trace.firstAfter(lane, view.from);
      const least = inView < this.width / 4 ? 1 : 0;
      this.#strips.add(trace.statesOf(lane), y, BOX_HEIGHT, { opacity: search ? 0.3 : 1, least });
      if (search)
        this.#strips.add({ match: search.intervalsOf(lane) }, y, BOX_HEIGHT, {
          least: least || 0.5,
        });
      if (isLit) this.#strips.add({ critical: lane.critical }, y + BOX_HEIGHT + 1, 3, { least });
    }
    this.#strips.draw(this.context, this.width, this.rows.fixedHeight, this.height);
    for (const row of rows) this.#paintBoxes(row, search);
  }

  // Edges and names, for the slices that are wide enough. It skips the rest a few pixels at a time.
  #paintBoxes(row, search) {
    const { trace, view } = this;
    const { lane } = row;
    const y = this.#y(row) + BOX_TOP;
    const stride = (LEAST_BOX * view.size) / this.width;
    let slice = Math.max(lane.first, trace.firstAfter(lane, view.from) - 1);
    while (slice < lane.end && trace.slices.start[slice] < view.from + view.size) {
      const start = trace.slices.start[slice];
      const [left, right] = [this.#nearX(start), this.#nearX(trace.stopOf(slice, lane))];
      if (right - left >= LEAST_BOX) this.#box('card', Math.round(right) - 1, y, 1, BOX_HEIGHT);
      if (right - left >= LEAST_LABEL)
        this.#paintName(slice, Math.max(left, 0) + 3, right - 3, y, search);
      slice = Math.max(slice + 1, trace.firstAfter(lane, start + stride) - 1);
    }
  }

  #paintName(slice, left, right, y, search) {
    const { name, flag, dst, isWork } = this.trace.operationOf(slice);
    const fits = (text) => this.context.measureText(text).width <= right - left;
    const isStrong = search ? search.matches(slice) : isWork;
    const label = [`${name} ${flag || dst}`, name].find(fits) ?? '';
    this.#text(isStrong ? 'on-colour' : 'text', label, left, y + BOX_HEIGHT / 2 + 0.5);
  }

  #paintOutline(slice) {
    const { trace, context } = this;
    const middleOf = (other) =>
      this.#y(this.rows.of(trace.laneOf(other))) + BOX_TOP + BOX_HEIGHT / 2;
    const outline = (other) => {
      const left = this.#nearX(trace.slices.start[other]);
      const right = this.#nearX(trace.stopOf(other, trace.laneOf(other)));
      context.strokeRect(
        left,
        middleOf(other) - BOX_HEIGHT / 2,
        Math.max(right - left, 1),
        BOX_HEIGHT,
      );
    };
    Object.assign(context, {
      strokeStyle: token('text'),
      fillStyle: token('text'),
      lineWidth: 1.5,
    });
    outline(slice);
    const cause = trace.causeOf(slice);
    if (cause === undefined) return;
    outline(cause);
    const released = trace.operationOf(slice).isWork
      ? trace.slices.start[slice]
      : trace.freeOf(slice);
    this.#paintArrow(
      this.#nearX(trace.slices.start[cause]),
      middleOf(cause),
      this.#nearX(released),
      middleOf(slice),
    );
  }

  #paintArrow(fromX, fromY, toX, toY) {
    const { context } = this;
    const angle = Math.atan2(toY - fromY, toX - fromX);
    context.beginPath();
    context.moveTo(fromX, fromY);
    context.lineTo(toX, toY);
    context.stroke();
    context.beginPath();
    context.moveTo(toX, toY);
    for (const side of [-0.45, 0.45])
      context.lineTo(toX - 9 * Math.cos(angle + side), toY - 9 * Math.sin(angle + side));
    context.fill();
  }
}
