// The sortable table. It shows a page at a time, so its size does not matter.

import { assign, byId, element, fill, link } from 'shared/dom.js';
import { integer } from 'shared/format.js';

const PAGE_ROWS = 20;

/** A column's `key` orders the rows; those whose key is undefined come last either way. */
function columnsOf(sweep) {
  const text = (column, tag = column.isNumeric ? '.number' : '') => ({
    name: column.name,
    tag,
    text: column.text,
    key: (row) => (column.text(row) ? column.codes[row] : undefined),
  });
  const timed = (name, key, format) => ({
    name,
    tag: '.number',
    text: (row) => sweep.isOk(row) && format(key(row)),
    key: (row) => (sweep.isOk(row) ? key(row) : undefined),
  });
  const hasFailures = !sweep.rows.every(sweep.isOk);
  return [
    ...sweep.axes.map((axis) => text(axis)),
    timed(
      'Time (µs)',
      (row) => sweep.microseconds[row],
      (value) => value.toFixed(2),
    ),
    timed('Cycles', (row) => sweep.cycles[row], integer),
    text(sweep.boundBy),
    text(sweep.status),
    ...(hasFailures ? [text(sweep.reason, '.wrap')] : []),
  ];
}

function sortedRows(rows, column, sign) {
  const keyed = rows.map((row) => ({ row, key: sign * column.key(row) }));
  const [known, unknown] = [false, true].map((wanted) =>
    keyed.filter(({ key }) => Number.isNaN(key) === wanted),
  );
  return known
    .sort((a, b) => a.key - b.key)
    .concat(unknown)
    .map(({ row }) => row);
}

export function createTable(sweep) {
  const columns = columnsOf(sweep);
  let sortColumn = columns[sweep.axes.length];
  let sign = 1;
  let all, listed, sorted;

  function turnTo(page) {
    const last = Math.ceil(sorted.length / PAGE_ROWS) - 1;
    const shown = sorted.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS);
    fill(
      byId('point-rows'),
      shown.map((row) =>
        element(
          'tr',
          columns.map(({ tag, text }) => element(`td${tag}`, text(row))),
        ),
      ),
    );
    fill(
      byId('shown'),
      `${integer(page * PAGE_ROWS + 1)}–${integer(page * PAGE_ROWS + shown.length)} of ${integer(sorted.length)}`,
    );
    for (const [id, target] of Object.entries({
      first: 0,
      previous: page - 1,
      next: page + 1,
      last,
    })) {
      assign(byId(id), {
        disabled: target === page || target < 0 || target > last,
        onclick: () => turnTo(target),
      });
    }
  }

  function sort() {
    sorted = sortedRows(listed, sortColumn, sign);
    heads.forEach((head, index) => {
      head.removeAttribute('aria-sort');
      if (columns[index] === sortColumn)
        head.setAttribute('aria-sort', sign > 0 ? 'ascending' : 'descending');
    });
    turnTo(0);
  }

  const heads = columns.map((column) => {
    const onclick = () => {
      sign = column === sortColumn ? -sign : 1;
      sortColumn = column;
      sort();
    };
    return element(`th${column.tag}`, assign(element('button', column.name), { onclick }));
  });
  fill(byId('point-head'), element('tr', heads));

  function show(rows) {
    all = listed = rows;
    fill(byId('filter'));
    sort();
  }

  function showOnly(name, rows) {
    listed = rows;
    fill(
      byId('filter'),
      `Only ${name}. `,
      link('Show all', () => show(all)),
    );
    sort();
    byId('points').scrollIntoView({ block: 'nearest' });
  }

  return { show, showOnly };
}
