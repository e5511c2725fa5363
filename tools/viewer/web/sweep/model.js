// The points of a sweep, by column. A point is its row's number, and the rows come fastest first.

import { unpack } from 'shared/data.js';

const collator = new Intl.Collator('en', { numeric: true });

/** `texts` are the distinct values in order, and `codes` gives each row's place among them. */
async function textColumn(name, column) {
  const isNumeric = column.texts.every((text) => text !== '' && Number.isFinite(Number(text)));
  const texts = column.texts.toSorted(isNumeric ? (a, b) => a - b : collator.compare);
  const places = new Map(texts.map((text, place) => [text, place]));
  const sorted = column.texts.map((text) => places.get(text));
  const codes = (await unpack(column.codes)).map((code) => sorted[code]);
  return { name, isNumeric, texts, codes, text: (row) => texts[codes[row]] };
}

export async function loadSweep(data) {
  const status = await textColumn('Status', data.status);
  const cycles = await unpack(data.cycles);
  return {
    kernel: data.kernel,
    problems: data.problems,
    rows: Array.from(cycles.keys()),
    axes: await Promise.all(
      Object.entries(data.axes).map(([name, column]) => textColumn(name, column)),
    ),
    status,
    reason: await textColumn('Reason', data.reason),
    problem: await textColumn('Problem', data.problem),
    boundBy: await textColumn('Bound by', data.bound_by),
    cycles,
    microseconds: (await unpack(data.picoseconds)).map((picoseconds) => picoseconds / 1e6),
    isOk: (row) => status.text(row) === 'ok',
  };
}

export const settingsOf = (sweep, row) => sweep.axes.map((axis) => [axis.name, axis.text(row)]);

/** A Map from each key to its rows, which keep their order. */
export function groupRows(rows, keyOf) {
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(row);
  }
  return groups;
}
