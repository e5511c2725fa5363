// What the timeline tells about the thing under the pointer.

import { element, facts } from 'shared/dom.js';
import { bytes, counted, decimal, integer } from 'shared/format.js';
import { STEP_KINDS } from 'trace/model.js';
import { rateOf } from 'trace/painter.js';

const STEP_TEXTS = {
  launch: 'the chip starts the kernel',
  issue: 'the scalar unit works its way to',
  work: 'the work of',
  sync: 'passing',
  outside: 'a part that the trace does not hold',
};

const placeOf = (lane) => `${lane.name} of ${lane.core.name}`;
const lengthOf = (trace, cycles) =>
  cycles > 0 && `${counted(cycles, 'cycle')}, ${trace.duration(cycles)}`;
const plain = (text) => text;

/** `codeLink` and `sliceLink` may turn a line and a slice into links. */
export function describeSlice(trace, slice, { codeLink = plain, sliceLink = plain } = {}) {
  const operation = trace.operationOf(slice);
  const { start, stalled, wasted, refetched, after } = trace.slices;
  const cause = trace.causeOf(slice);
  const waitedFor =
    cause === undefined
      ? after[slice] > 0 && 'an instruction that the trace does not hold'
      : sliceLink(`${trace.operationOf(cause).name} on ${placeOf(trace.laneOf(cause))}`, cause);
  return [
    element('b', operation.name),
    element('span.muted', ` on ${placeOf(trace.laneOf(slice))}`),
    facts([
      ['Line', codeLink(operation.code)],
      ['Flag', operation.flag],
      ['From', operation.src],
      ['To', operation.dst],
      ['Shape', operation.shape],
      ['Size', operation.bytes > 0 && bytes(operation.bytes)],
      [
        'Bursts',
        operation.usesGm &&
          `${bytes(operation.burst)}${operation.misaligned ? ', misaligned' : ''}`,
      ],
      ['Starts', `cycle ${integer(start[slice])}, ${trace.duration(start[slice])}`],
      ['Takes', lengthOf(trace, trace.endOf(slice) - start[slice]) || '0 cycles'],
      ['Stalled on memory', lengthOf(trace, stalled[slice])],
      [operation.usesGm ? 'Lost to bursts' : 'Lost to conflicts', lengthOf(trace, wasted[slice])],
      ['Read again from HBM', refetched[slice] > 0 && bytes(refetched[slice])],
      ['Waits for', waitedFor],
    ]),
  ];
}

export function describeStep(trace, step) {
  const { kind, slice, cycles } = trace.path;
  const operation = trace.operationOf(slice[step]);
  return [
    element('b', 'Critical path: '),
    STEP_TEXTS[STEP_KINDS[kind[step]]],
    operation && ` ${operation.name}`,
    facts([
      operation && ['On', placeOf(trace.laneOfStep(step))],
      ['Line', operation?.code],
      ['Takes', lengthOf(trace, cycles[step])],
    ]),
  ];
}

export function describeTraffic(trace, series, cycle) {
  const stretch = Math.floor(cycle / trace.traffic.stretch);
  return [
    element('b', `All cores, at ${trace.duration(cycle)}`),
    facts(
      Object.entries(series).map(([name, values]) => [
        name,
        `${decimal(rateOf(trace, values, stretch))} GB/s`,
      ]),
    ),
  ];
}
