// The winner, and how far behind the other points are.

import { axis, keepCharted } from 'shared/chart.js';
import { assign, byId, chips, element, figures, fill } from 'shared/dom.js';
import { decimal, integer, time } from 'shared/format.js';
import { token } from 'shared/theme.js';
import { settingsOf } from 'sweep/model.js';

const MOST_MARKS = 400;

function commandBox(command) {
  // A line may break before a flag, and not within it.
  const parts = command
    .split(/ (?=--)/)
    .map((part, index) => [index > 0 && ' ', element('span', part)]);
  const text = assign(element('pre', parts), { id: 'command' });
  const button = element('button', 'Copy');
  button.onclick = () => {
    getSelection().selectAllChildren(text);
    navigator.clipboard?.writeText(command).catch(() => fill(button, 'Press Ctrl+C'));
  };
  return element('div.command', text, button);
}

function describeWinner(sweep, { name, best: { row, verified, command } }, timed) {
  const median = sweep.microseconds[timed[timed.length >> 1]];
  return [
    element('p.muted', name),
    figures([
      ['Time', time(sweep.microseconds[row]), `${integer(sweep.cycles[row])} cycles`],
      ['Bound by', sweep.boundBy.text(row)],
      timed.length > 2 && [
        'Median point',
        time(median),
        `${decimal(median / sweep.microseconds[row])}× the best`,
      ],
      ['Result', verified ? element('span.good', 'verified') : 'not verified'],
    ]),
    chips(settingsOf(sweep, row)),
    commandBox(command),
  ];
}

function rankingChart(sweep, timed) {
  const stride = Math.ceil(timed.length / MOST_MARKS);
  const data = timed
    .map((row, place) => ({ x: place + 1, y: sweep.microseconds[row], row }))
    .filter(({ x }) => (x - 1) % stride === 0 || x === timed.length);
  const callbacks = {
    title: ([{ raw }]) => time(raw.y),
    label: ({ raw }) => settingsOf(sweep, raw.row).map((pair) => pair.join(' ')),
  };
  const colour = token('busy');
  return {
    type: 'scatter',
    data: {
      datasets: [
        {
          data,
          showLine: true,
          borderColor: colour,
          backgroundColor: colour,
          borderWidth: 1.5,
          pointRadius: data.length > 60 ? 0 : 2.5,
        },
      ],
    },
    options: {
      interaction: { mode: 'nearest', axis: 'x', intersect: false },
      plugins: { tooltip: { callbacks, displayColors: false } },
      scales: {
        x: axis('Rank', {
          min: 1,
          max: Math.max(2, timed.length),
          ticks: { precision: 0, maxRotation: 0 },
        }),
        y: axis('Time (µs)', { beginAtZero: true }),
      },
    },
  };
}

/** Returns the function that shows the best of some problems, whose points are `rows`. */
export function createBest(sweep) {
  let timed = [];
  const drawRanking = keepCharted(byId('ranking'), () => rankingChart(sweep, timed));
  return (problems, rows) => {
    timed = rows.filter(sweep.isOk);
    const [winner] = problems.filter(({ best }) => best).sort((a, b) => a.best.row - b.best.row);
    const why = timed.length
      ? 'the fastest points were wrong when run with their data'
      : 'every point failed';
    fill(
      byId('winner'),
      winner
        ? describeWinner(sweep, winner, timed)
        : element('p.notice.bad', `There is no winner: ${why}.`),
    );
    byId('ranking-box').hidden = timed.length < 2;
    drawRanking();
  };
}
