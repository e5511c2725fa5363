// The slices that match a query.

import { Intervals } from 'trace/intervals.js';

/** A FILE:LINE matches that line alone. Otherwise each word must be somewhere in the operation. */
function matchingOperations(operations, query) {
  if (operations.some(({ code }) => code === query))
    return operations.map(({ code }) => code === query);
  const words = query.toLowerCase().split(/\s+/);
  return operations.map(({ name, code, flag, src, dst, shape }) => {
    const text = [name, code, flag, src, dst, shape].join(' ').toLowerCase();
    return words.every((word) => text.includes(word));
  });
}

export class Search {
  #intervals = new Map();
  #found = [];
  #isSorted = false;
  /** The match that was last stepped to, from 0. */
  place;

  constructor(trace, query) {
    const { operation } = trace.slices;
    const wanted = matchingOperations(trace.operations, query);
    this.trace = trace;
    this.matches = (slice) => wanted[operation[slice]];
    for (let slice = 0; slice < operation.length; slice++)
      if (this.matches(slice)) this.#found.push(slice);
    this.count = this.#found.length;
  }

  intervalsOf(lane) {
    if (this.#intervals.has(lane)) return this.#intervals.get(lane);
    const intervals = new Intervals();
    for (let slice = lane.first; slice < lane.end; slice++) {
      if (!this.matches(slice)) continue;
      // A slice of no length must show too.
      const begin = Math.max(this.trace.slices.start[slice], intervals.ends.at(-1) ?? 0);
      intervals.add(
        begin,
        Math.max(this.trace.stopOf(slice, lane), this.trace.slices.start[slice] + 0.5),
      );
    }
    this.#intervals.set(lane, intervals);
    return intervals;
  }

  /** The next or, for -1, the previous match in order of time. */
  step(direction) {
    const { start } = this.trace.slices;
    if (!this.#isSorted) this.#found.sort((a, b) => start[a] - start[b]);
    this.#isSorted = true;
    this.place = ((this.place ?? (direction > 0 ? -1 : 0)) + direction + this.count) % this.count;
    return this.#found[this.place];
  }
}
