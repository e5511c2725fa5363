// Numbers as the reader sees them.

const whole = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 4 });

export const integer = (value) => whole.format(value);
export const decimal = (value) => short.format(value);
export const percent = (share) => `${(100 * share).toFixed(1)}%`;
export const counted = (count, noun) => `${integer(count)} ${noun}${count === 1 ? '' : 's'}`;

export function time(microseconds) {
  if (microseconds >= 1e6) return `${decimal(microseconds / 1e6)} s`;
  if (microseconds >= 1e3) return `${decimal(microseconds / 1e3)} ms`;
  if (microseconds > 0 && microseconds < 1) return `${decimal(microseconds * 1e3)} ns`;
  return `${decimal(microseconds)} µs`;
}

export function bytes(count) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  const power = units.findLastIndex((_, index) => index === 0 || count >= 1024 ** index);
  return `${decimal(count / 1024 ** power)} ${units[power]}`;
}
