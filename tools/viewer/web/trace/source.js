// The kernel's files, with the time of each line.

import { assign, byId, element, fill, link, options } from 'shared/dom.js';
import { integer, percent } from 'shared/format.js';

const HOT_LINES = 5;

function splitCode(code) {
  const colon = code.lastIndexOf(':');
  return [code.slice(0, colon), Number(code.slice(colon + 1))];
}

/** A Map from each file's name to its text and its timed lines, with the hottest file first. */
function filesOf({ lines, sources }) {
  const texts = new Map(sources);
  const files = new Map();
  const fileOf = (name) =>
    files.get(name) ?? files.set(name, { name, text: texts.get(name), times: new Map() }).get(name);
  for (const line of lines) {
    const [name, number] = splitCode(line.code);
    fileOf(name).times.set(number, line);
  }
  for (const name of texts.keys()) fileOf(name);
  return files;
}

/** `onFind` gets a FILE:LINE to look for. Returns the function that makes a link to one. */
export function showSource(trace, onFind) {
  const files = filesOf(trace);
  const names = [...files.keys()];
  const shareOf = ({ critical }) => critical / Math.max(1, trace.path.start.at(-1));
  const choice = fill(byId('file'), options(names));
  let rows;

  function describeLine(number, text, line) {
    const cell = (value) => element('td.number', value);
    const duration = (cycles) => cell(cycles > 0 && trace.microseconds(cycles).toFixed(2));
    const share = element('td.number.share', line?.critical > 0 && percent(shareOf(line)));
    if (line) share.style.setProperty('--share', percent(shareOf(line)));
    return element(
      line ? 'tr.timed' : 'tr',
      share,
      duration(line?.busy),
      duration(line?.waiting),
      cell(line && link(integer(line.count), () => onFind(line.code))),
      element('td.number.muted', number),
      element('td.mono', text),
    );
  }

  function open(name, target) {
    const { text, times } = files.get(name);
    const texts = new Map(
      text
        ?.replace(/\r?\n$/, '')
        .split(/\r?\n/)
        .map((line, index) => [index + 1, line]),
    );
    const numbers = [...new Set([...texts.keys(), ...times.keys()])].sort((a, b) => a - b);
    rows = new Map(
      numbers.map((number) => [
        number,
        describeLine(
          number,
          texts.get(number) ?? times.get(number).instructions.join(', '),
          times.get(number),
        ),
      ]),
    );
    choice.value = names.indexOf(name);
    fill(byId('source-lines'), [...rows.values()]);
    assign(byId('no-source'), {
      hidden: text !== undefined,
      textContent: `The trace does not hold the text of ${name}, so each line shows its instructions.`,
    });
    const row = rows.get(target ?? times.keys().next().value);
    byId('listing').scrollTop = row ? row.offsetTop - byId('listing').clientHeight / 2 : 0;
  }

  function codeLink(code) {
    const [name, number] = splitCode(code);
    if (!files.has(name)) return element('code', code);
    return element(
      'code',
      link(code, () => {
        open(name, number);
        rows.get(number)?.classList.add('target');
        byId('source').scrollIntoView();
      }),
    );
  }

  byId('source').hidden = files.size === 0;
  choice.onchange = () => open(names[choice.value]);
  if (files.size) choice.onchange();
  const hot = trace.lines.slice(0, HOT_LINES).filter((line) => shareOf(line) >= 0.005);
  fill(
    byId('hot-lines'),
    hot.length > 0 && element('span.muted', 'Most of the critical path: '),
    hot.map((line) =>
      element('span', element('b', `${percent(shareOf(line))} `), codeLink(line.code)),
    ),
  );
  return codeLink;
}
