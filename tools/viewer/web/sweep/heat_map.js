// The best time for each pair of values on two axes.

import { keepPainted } from 'shared/canvas.js';
import { byId, element, facts, fill, options } from 'shared/dom.js';
import { counted, time } from 'shared/format.js';
import { rgb, token } from 'shared/theme.js';
import { hideTooltip, showTooltip } from 'shared/tooltip.js';
import { groupRows, settingsOf } from 'sweep/model.js';

const LEFT = 130;
const TOP = 40;
const RIGHT = 16;
const ROW_HEIGHT = 34;
const MOST_HEIGHT = 520;
const NO_AXIS = { name: '', texts: [''], codes: [], text: () => '' };

/** As much of `text` as fits, with an ellipsis if that is not all. */
function fitted(context, text, room) {
  const { width } = context.measureText(text);
  if (width <= room) return text;
  const letters = Math.floor((text.length * room) / width) - 2;
  return letters > 1 ? `${text.slice(0, letters)}…` : '';
}

/** The values that `rows` take on an axis, in order. */
function sideOf(axis, rows) {
  const codeOf = (row) => axis.codes[row] ?? 0;
  const codes = [...new Set(rows.map(codeOf))].sort((a, b) => a - b);
  const places = new Map(codes.map((code, place) => [code, place]));
  return {
    axis,
    labels: codes.map((code) => axis.texts[code]),
    placeOf: (row) => places.get(codeOf(row)),
  };
}

/** Each cell holds its rows, so the first of them is its best. */
function gridOf(sweep, rows, acrossAxis, downAxis) {
  const [across, down] = [acrossAxis, downAxis].map((axis) => sideOf(axis, rows));
  const cells = groupRows(
    rows,
    (row) => down.placeOf(row) * across.labels.length + across.placeOf(row),
  );
  const times = [...cells.values()]
    .map(([best]) => best)
    .filter(sweep.isOk)
    .map((row) => sweep.microseconds[row]);
  return { across, down, cells, fastest: times[0], slowest: times.at(-1) };
}

const cellSize = ({ across, down }, width, height) => [
  (width - LEFT - RIGHT) / across.labels.length,
  (height - TOP) / down.labels.length,
];

function paintLabels(context, { across, down }, cellWidth, cellHeight) {
  const label = (side, size, least, draw) => {
    const stride = Math.ceil(least / size);
    side.labels.forEach(
      (text, place) => place % stride || draw(text, (place + 0.5) * size, stride * size),
    );
  };
  context.fillStyle = token('text');
  context.textAlign = 'right';
  label(down, cellHeight, 15, (text, y) =>
    context.fillText(fitted(context, text, LEFT - 12), LEFT - 8, TOP + y),
  );
  context.textAlign = 'center';
  label(across, cellWidth, 56, (text, x, room) =>
    context.fillText(fitted(context, text, room - 4), LEFT + x, TOP - 10),
  );
  context.fillStyle = token('muted');
  context.fillText(across.axis.name, LEFT + (cellWidth * across.labels.length) / 2, 9);
  context.textAlign = 'right';
  context.fillText(fitted(context, down.axis.name, LEFT - 12), LEFT - 8, TOP - 10);
}

function paintCells(context, sweep, grid, cellWidth, cellHeight) {
  const [fast, slow] = [rgb('fast'), rgb('slow')];
  const gap = Math.min(cellWidth, cellHeight) > 8 ? 2 : 0;
  const cornerOf = (row) => [
    LEFT + grid.across.placeOf(row) * cellWidth,
    TOP + grid.down.placeOf(row) * cellHeight,
  ];
  context.textAlign = 'center';
  for (const [best] of grid.cells.values()) {
    const [x, y] = cornerOf(best);
    const isOk = sweep.isOk(best);
    // By ratio, so that a few very slow points do not wash out the rest.
    const slowness =
      Math.log(sweep.microseconds[best] / grid.fastest) / Math.log(grid.slowest / grid.fastest) ||
      0;
    context.fillStyle = isOk
      ? `rgb(${fast.map((part, i) => Math.round(part + (slow[i] - part) * slowness))})`
      : token('well');
    context.fillRect(
      Math.floor(x),
      Math.floor(y),
      Math.ceil(cellWidth) - gap,
      Math.ceil(cellHeight) - gap,
    );
    if (cellHeight < 14 || cellWidth < (isOk ? 62 : 12)) continue;
    context.fillStyle = token(isOk ? (slowness < 0.45 ? 'card' : 'text') : 'bad');
    context.fillText(
      isOk ? time(sweep.microseconds[best]) : '×',
      x + (cellWidth - gap) / 2,
      y + cellHeight / 2,
    );
  }
  if (grid.fastest === undefined) return;
  const [[winner]] = grid.cells.values();
  Object.assign(context, { strokeStyle: token('memory'), lineWidth: 2 });
  context.strokeRect(
    ...cornerOf(winner).map((at) => at + 1),
    cellWidth - gap - 2,
    cellHeight - gap - 2,
  );
}

function describeCell(sweep, rows) {
  const [best] = rows;
  const isOk = sweep.isOk(best);
  return [
    element('b', isOk ? time(sweep.microseconds[best]) : sweep.status.text(best)),
    element('span.muted', `, the ${isOk ? 'best' : 'first'} of ${counted(rows.length, 'point')}`),
    facts([
      ...settingsOf(sweep, best),
      ['Bound by', sweep.boundBy.text(best)],
      ['Reason', sweep.reason.text(best)],
    ]),
  ];
}

/** Returns the function that shows some rows. `onPick` gets a cell's name and its rows. */
export function createHeatMap(sweep, onPick) {
  const [canvas, across, down] = ['heat-map', 'across', 'down'].map(byId);
  const axes = [...sweep.axes, NO_AXIS];
  let rows, grid;

  const repaint = keepPainted(canvas, (context, width, height) => {
    paintLabels(context, grid, ...cellSize(grid, width, height));
    paintCells(context, sweep, grid, ...cellSize(grid, width, height));
  });

  function update() {
    grid = gridOf(sweep, rows, axes[across.value], axes[down.value]);
    canvas.style.height = `${TOP + Math.min(MOST_HEIGHT, ROW_HEIGHT * grid.down.labels.length)}px`;
    fill(
      byId('heat-scale'),
      grid.fastest !== undefined && [time(grid.fastest), element('i'), time(grid.slowest)],
    );
    repaint();
  }

  function cellAt({ offsetX, offsetY }) {
    const [width, height] = cellSize(grid, canvas.clientWidth, canvas.clientHeight);
    const [x, y] = [(offsetX - LEFT) / width, (offsetY - TOP) / height].map(Math.floor);
    return (
      x >= 0 && x < grid.across.labels.length && grid.cells.get(y * grid.across.labels.length + x)
    );
  }

  canvas.onpointerleave = hideTooltip;
  canvas.onpointermove = (event) => {
    const cell = cellAt(event);
    canvas.style.cursor = cell ? 'pointer' : '';
    if (cell) showTooltip(event, describeCell(sweep, cell));
    else hideTooltip();
  };
  canvas.onclick = (event) => {
    const cell = cellAt(event);
    if (!cell) return;
    const names = [grid.across.axis, grid.down.axis].filter(({ name }) => name);
    hideTooltip();
    onPick(names.map((axis) => `${axis.name} ${axis.text(cell[0])}`).join(', '), cell);
  };
  for (const select of [across, down]) {
    fill(select, options(axes.map(({ name }) => name || '(none)'))).onchange = update;
  }

  return (shownRows) => {
    rows = shownRows;
    const varying = sweep.axes.filter(({ codes }) =>
      rows.some((row) => codes[row] !== codes[rows[0]]),
    );
    across.value = axes.indexOf(varying[0] ?? axes[0]);
    down.value = axes.indexOf(varying[1] ?? NO_AXIS);
    update();
  };
}
