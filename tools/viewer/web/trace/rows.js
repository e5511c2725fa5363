// The timeline's rows and their labels. A few stay at the top, and the cores scroll beneath them.

import { assign, byId, element, fill } from 'shared/dom.js';
import { decimal } from 'shared/format.js';

const ROW_HEIGHT = 20;

function stack(rows, top) {
  for (const row of rows) {
    row.top = top;
    top += row.height;
  }
  return top;
}

function trafficRow(name, rate, series) {
  return {
    kind: 'traffic',
    height: 34,
    label: [`${name} traffic`, element('span.muted', `0 to ${decimal(rate)} GB/s`)],
    rate,
    series,
  };
}

export class Rows {
  #folded = new Set();

  constructor(trace, onChange) {
    const { hbm, l2Read, l2Write } = trace.traffic;
    Object.assign(this, { trace, onChange });
    this.fixed = [
      { kind: 'ruler', height: 22, label: element('span.muted', 'Time (µs)') },
      trafficRow('HBM', trace.hbmRate, { HBM: hbm }),
      trafficRow('L2', trace.l2Rate, { 'L2 reads': l2Read, 'L2 writes': l2Write }),
      { kind: 'path', height: ROW_HEIGHT, label: 'Critical path' },
    ];
    this.fixedHeight = stack(this.fixed, 0);
    this.#layOut();
  }

  #rowsOf(core) {
    const isFolded = this.#folded.has(core);
    const lanes = isFolded
      ? []
      : core.lanes.filter(({ count, critical }) => count || critical.begins.length);
    return [
      { kind: 'core', height: ROW_HEIGHT, label: `${isFolded ? '▸' : '▾'} ${core.name}`, core },
      ...lanes.map((lane) => ({ kind: 'lane', height: ROW_HEIGHT, label: lane.name, lane })),
    ];
  }

  #layOut() {
    this.scrolling = this.trace.cores.flatMap((core) => this.#rowsOf(core));
    const height = stack(this.scrolling, this.fixedHeight);
    const labelOf = (row) =>
      assign(element(`div.row.${row.kind}`, row.label), {
        style: { height: `${row.height}px` },
        onclick: row.core ? () => this.#toggle(row.core) : null,
      });
    fill(
      byId('labels'),
      element('div.fixed', this.fixed.map(labelOf)),
      this.scrolling.map(labelOf),
    );
    byId('scroller').style.setProperty('--content', `${height}px`);
  }

  #toggle(core) {
    if (!this.#folded.delete(core)) this.#folded.add(core);
    this.#layOut();
    this.onChange();
  }

  /** The row at `y` on the canvas. */
  at(y) {
    const [rows, offset] =
      y < this.fixedHeight ? [this.fixed, 0] : [this.scrolling, byId('scroller').scrollTop];
    return rows.find(({ top, height }) => y + offset < top + height);
  }

  /** A lane's row, or its core's if that is folded. */
  of(lane) {
    return this.scrolling.findLast((row) => row.lane === lane || row.core === lane.core);
  }

  /** Unfolds a lane's core, and scrolls it to the top unless the lane is in sight. */
  reveal(lane) {
    if (this.#folded.has(lane.core)) this.#toggle(lane.core);
    const scroller = byId('scroller');
    const y = this.of(lane).top - scroller.scrollTop;
    if (y >= this.fixedHeight && y + ROW_HEIGHT <= scroller.clientHeight) return;
    scroller.scrollTop =
      this.scrolling.find(({ core }) => core === lane.core).top - this.fixedHeight;
  }
}
