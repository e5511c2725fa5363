// Where each tile lies in its buffer.

import { assign, byId, element, facts, fill } from 'shared/dom.js';
import { bytes, percent } from 'shared/format.js';
import { withTooltip } from 'shared/tooltip.js';

const ROW_HEIGHT = 22;
const hex = (address) => `0x${address.toString(16)}`;

function describeTile(tile, row, capacity) {
  const share = (count) => `${(100 * count) / capacity}%`;
  const style = { left: share(tile.begin), width: share(tile.size), top: `${row * ROW_HEIGHT}px` };
  return withTooltip(
    assign(element(tile.name ? 'div.tile' : 'div.tile.unnamed', tile.name), { style }),
    () => [
      element('b', tile.name || 'Bytes of no tile'),
      facts([
        ['Size', bytes(tile.size)],
        [tile.buffer, `${hex(tile.begin)} to ${hex(tile.begin + tile.size)}`],
      ]),
    ],
  );
}

// Tiles that share bytes go on rows of their own.
function describeBuffer(name, { used_bytes: used, capacity_bytes: capacity }, tiles) {
  const rowEnds = [0];
  const boxes = tiles
    .sort((a, b) => a.begin - b.begin)
    .map((tile) => {
      const free = rowEnds.findIndex((end) => end <= tile.begin);
      const row = free < 0 ? rowEnds.length : free;
      rowEnds[row] = tile.begin + tile.size;
      return describeTile(tile, row, capacity);
    });
  return element(
    'div.buffer',
    element(
      'p',
      element('b', name),
      element('span.muted', `${bytes(used)} of ${bytes(capacity)}, ${percent(used / capacity)}`),
    ),
    assign(element('div.bytes', boxes), { style: { height: `${rowEnds.length * ROW_HEIGHT}px` } }),
  );
}

export function showBuffers({ summary, tiles }) {
  const maps = Object.entries(summary.buffers)
    .filter(([, use]) => use.used_bytes > 0)
    .map(([key, use]) => {
      const name = key.toUpperCase();
      return describeBuffer(
        name,
        use,
        tiles.filter(({ buffer }) => buffer === name),
      );
    });
  fill(
    byId('buffer-map'),
    maps.length ? maps : element('p.muted', 'The trace shows no buffer in use.'),
  );
}
