// What bounds the kernel, and what to change.

import { axis, keepCharted } from 'shared/chart.js';
import { assign, byId, chips, element, facts, figures, fill, legend } from 'shared/dom.js';
import { bytes, counted, decimal, integer, percent, time } from 'shared/format.js';
import { token } from 'shared/theme.js';
import { withTooltip } from 'shared/tooltip.js';

const STATES = {
  busy: 'busy',
  memory: 'waiting for memory',
  flag: 'at a flag',
  starved: 'starved of instructions',
  blocked: 'blocked by a full queue',
  done: 'done',
};

function headline(trace) {
  const {
    cycles,
    tflops,
    peak_tflops: peak,
    bound_by: boundBy,
    pipes,
    balance,
    memory,
  } = trace.summary;
  const isFinished = cycles !== null;
  return figures([
    isFinished
      ? ['Time', time(trace.summary.time_us), `${integer(cycles)} cycles`]
      : ['Stopped at', trace.duration(trace.span[1]), `${integer(trace.span[1])} cycles`],
    boundBy && [
      'Bound by',
      boundBy,
      `in use for ${percent(pipes[boundBy].busy_ratio)} of a core's time`,
    ],
    tflops > 0 && ['Throughput', `${decimal(tflops)} TFLOP/s`, `${percent(tflops / peak)} of peak`],
    [
      'Cores at work',
      `${balance.working_cores} of ${balance.available_cores}`,
      balance.working_cores > 1 &&
        `active ${trace.duration(balance.shortest_cycles)} to ${trace.duration(balance.longest_cycles)}`,
    ],
    isFinished && [
      'HBM traffic',
      bytes(memory.hbm_bytes),
      `${percent(memory.hbm_utilisation)} of its rate`,
    ],
    isFinished && [
      'L2 hits',
      percent(memory.l2_hit_ratio),
      `${bytes(memory.gm_bytes)} moved by cores`,
    ],
  ]);
}

function describeFault({ kind, message, file, line, count }, codeLink) {
  return element(
    'div.notice.bad',
    element('b.bad', kind),
    file && [' at ', codeLink(`${file}:${line}`)],
    count > 1 && `, ${integer(count)} times`,
    element('pre', message),
  );
}

function describeFinding(finding, summary, codeLink) {
  return element(
    'div.finding',
    element(
      'div',
      element('b', time(finding.gain_us)),
      element('span.hint', `${percent(finding.gain_cycles / summary.cycles)} of the run`),
    ),
    element(
      'div',
      element('p', finding.message),
      element('p.muted', finding.fix),
      finding.code && element('p', codeLink(finding.code)),
    ),
  );
}

function describePipe([name, { cores, shares }]) {
  const parts = Object.keys(STATES).map((state) =>
    assign(element('span'), {
      style: { width: `${100 * shares[state]}%`, background: `var(--${state})` },
    }),
  );
  const details = () => [
    element('b', name),
    element('span.muted', ` on ${counted(cores, 'core')}`),
    facts(Object.entries(STATES).map(([state, label]) => [label, percent(shares[state])])),
  ];
  return [
    element('span', name),
    withTooltip(element('div.stack', parts), details),
    element('span.number.muted', `${percent(shares.busy)} busy`),
  ];
}

function balanceChart({ cores, microseconds }) {
  const data = cores.map(({ active }) => microseconds(active));
  const backgroundColor = cores.map(({ hasWork }) => token(hasWork ? 'busy' : 'done'));
  return {
    type: 'bar',
    data: {
      labels: cores.map(({ name }) => name),
      datasets: [{ data, backgroundColor, maxBarThickness: 28 }],
    },
    options: {
      interaction: { mode: 'index', intersect: false },
      plugins: { tooltip: { displayColors: false, callbacks: { label: ({ raw }) => time(raw) } } },
      scales: {
        x: { display: false },
        y: axis('µs', { beginAtZero: true, ticks: { maxTicksLimit: 4 } }),
      },
    },
  };
}

/** `codeLink` makes a link to a FILE:LINE. */
export function showSummary(trace, codeLink) {
  const { summary } = trace;
  const check = { true: 'result verified', false: 'result wrong', null: 'result not checked' }[
    summary.verified
  ];
  fill(
    byId('subtitle'),
    `${counted(summary.instructions, 'instruction')} at ${integer(trace.clockMhz)} MHz, ${check}`,
  );
  fill(byId('verdict'), summary.verdict);
  fill(
    byId('notices'),
    summary.selection && element('p.notice', summary.selection),
    summary.diagnostics.map((fault) => describeFault(fault, codeLink)),
  );
  fill(byId('figures'), headline(trace));

  const nothing =
    summary.cycles === null
      ? 'There are none for a run that did not finish.'
      : 'The trace shows none of the known causes of lost time.';
  fill(
    byId('findings'),
    summary.findings.length
      ? summary.findings.map((finding) => describeFinding(finding, summary, codeLink))
      : element('p.muted', nothing),
  );

  const pipes = Object.entries(summary.accounting);
  fill(
    byId('pipes'),
    pipes.length
      ? [element('div.shares', pipes.map(describePipe)), legend(Object.entries(STATES))]
      : element('p.muted', 'The trace accounts for no pipe.'),
  );
  byId('balance-box').hidden = trace.cores.length < 2;
  keepCharted(byId('balance'), () => balanceChart(trace))();

  const parameters = Object.entries(summary.params);
  byId('parameters').hidden = parameters.length === 0;
  fill(byId('parameter-list'), chips(parameters));
}
