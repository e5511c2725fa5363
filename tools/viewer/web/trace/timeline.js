// The timeline's controls, and what is selected in it.

import { keepPainted } from 'shared/canvas.js';
import { byId, fill, legend, link } from 'shared/dom.js';
import { integer } from 'shared/format.js';
import { hideTooltip, showTooltip } from 'shared/tooltip.js';
import { describeSlice, describeStep, describeTraffic } from 'trace/details.js';
import { Painter } from 'trace/painter.js';
import { Rows } from 'trace/rows.js';
import { Search } from 'trace/search.js';
import { Viewport, bindGestures } from 'trace/viewport.js';

const SLACK_PIXELS = 3;
const LEGEND = [
  ['busy', 'working'],
  ['memory', 'waiting for memory'],
  ['flag', 'at a flag'],
  ['critical', 'critical path'],
  ['match', 'search match'],
];

export class Timeline {
  #canvas = byId('lanes');
  #search;
  #hovered;
  #selected;

  /** `codeLink` makes a link to a FILE:LINE. */
  constructor(trace, codeLink) {
    const scroller = byId('scroller');
    Object.assign(this, { trace, codeLink });
    this.view = new Viewport(trace.span, () => this.#moved());
    this.rows = new Rows(trace, () => this.#moved());
    const painter = new Painter(trace, this.view, this.rows);
    this.repaint = keepPainted(this.#canvas, (context, width, height) =>
      painter.paint(context, width, height, scroller.scrollTop, {
        search: this.#search,
        isLit: byId('light-path').checked,
        outline: [this.#selected, this.#hovered].filter((slice) => slice !== undefined),
      }),
    );
    scroller.onscroll = () => this.#moved();
    bindGestures(this.#canvas, scroller, this.view, {
      onHover: (event) => this.#hover(event),
      onClick: (event) => this.#select(this.#pointedAt(event).slice),
    });
    this.#bindControls();
    fill(
      byId('timeline-legend'),
      trace.slices.start.length ? legend(LEGEND) : 'The trace holds no instructions.',
    );

    const onPath = ({ critical }) => critical.totals.at(-1);
    const [hottest] = trace.lanes.filter(onPath).sort((a, b) => onPath(b) - onPath(a));
    if (hottest) this.rows.reveal(hottest);
    this.#moved();
  }

  #bindControls() {
    this.#canvas.onpointerleave = () => this.#moved();
    this.#canvas.ondblclick = () => this.#selected !== undefined && this.#goTo(this.#selected);
    byId('zoom-in').onclick = () => this.view.zoom(2);
    byId('zoom-out').onclick = () => this.view.zoom(0.5);
    byId('zoom-all').onclick = this.view.showAll;
    byId('light-path').onchange = this.repaint;
    byId('search').oninput = () => this.#runSearch();
    byId('search').onkeydown = ({ key, shiftKey }) => {
      if (key === 'Enter') this.#stepSearch(shiftKey ? -1 : 1);
    };
    byId('previous-match').onclick = () => this.#stepSearch(-1);
    byId('next-match').onclick = () => this.#stepSearch(1);
  }

  find(query) {
    byId('search').value = query;
    this.#runSearch();
    byId('timeline').scrollIntoView();
  }

  #moved() {
    const { from, size } = this.view;
    fill(
      byId('range'),
      `Cycles ${integer(from)} to ${integer(from + size)}, ${this.trace.duration(size)}`,
    );
    this.#hovered = undefined;
    hideTooltip();
    this.repaint();
  }

  #pointedAt({ offsetX, offsetY }) {
    const { trace, view } = this;
    const row = this.rows.at(offsetY);
    const cycle = view.cycleAt(Math.max(offsetX, 0) / this.#canvas.clientWidth);
    if (row?.series) return { details: describeTraffic(trace, row.series, cycle) };
    if (row?.kind === 'path') {
      const step = trace.stepAt(cycle);
      if (step === undefined) return {};
      return {
        slice: trace.path.slice[step] < 0 ? undefined : trace.path.slice[step],
        details: describeStep(trace, step),
      };
    }
    const slice =
      row?.lane &&
      trace.sliceAt(row.lane, cycle, (SLACK_PIXELS * view.size) / this.#canvas.clientWidth);
    return slice === undefined ? {} : { slice, details: describeSlice(trace, slice) };
  }

  #hover(event) {
    const { slice, details } = this.#pointedAt(event);
    if (details) showTooltip(event, details);
    else hideTooltip();
    if (slice !== this.#hovered) this.repaint();
    this.#hovered = slice;
  }

  #select(slice) {
    this.#selected = slice;
    byId('selected').hidden = slice === undefined;
    this.repaint();
    if (slice === undefined) return;
    const sliceLink = (text, other) => link(text, () => this.#goTo(other));
    fill(
      byId('selected'),
      describeSlice(this.trace, slice, { codeLink: this.codeLink, sliceLink }),
    );
    this.rows.reveal(this.trace.laneOf(slice));
  }

  // Zooms in only as far as it takes to see the slice among its neighbours.
  #goTo(slice) {
    const [start, end] = [this.trace.slices.start[slice], this.trace.endOf(slice)];
    const size = Math.max(
      2 * (end - start),
      Math.min(this.view.size, Math.max(10 * (end - start), 400)),
    );
    this.#select(slice);
    this.view.place((start + end) / 2, 0.5, size);
  }

  #runSearch() {
    const query = byId('search').value.trim();
    this.#search = query ? new Search(this.trace, query) : undefined;
    const count = this.#search?.count;
    fill(byId('matches'), query && `${integer(count)} found`);
    for (const id of ['previous-match', 'next-match']) byId(id).disabled = !count;
    this.repaint();
  }

  #stepSearch(direction) {
    if (!this.#search?.count) return;
    this.#goTo(this.#search.step(direction));
    fill(byId('matches'), `${integer(this.#search.place + 1)} of ${integer(this.#search.count)}`);
  }
}
