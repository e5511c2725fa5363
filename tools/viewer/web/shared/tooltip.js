// The one box that follows the pointer.

import { byId, fill } from 'shared/dom.js';

const GAP = 14;

export function hideTooltip() {
  byId('tooltip').hidden = true;
}

export function showTooltip({ clientX, clientY }, ...content) {
  const box = fill(byId('tooltip'), content);
  box.hidden = false;
  const place = (at, size, room) =>
    Math.max(0, at + GAP + size <= room ? at + GAP : at - GAP - size);
  const { clientWidth, clientHeight } = document.documentElement;
  box.style.left = `${place(clientX, box.offsetWidth, clientWidth)}px`;
  box.style.top = `${place(clientY, box.offsetHeight, clientHeight)}px`;
}

export function withTooltip(node, describe) {
  node.onpointermove = (event) => showTooltip(event, describe());
  node.onpointerleave = hideTooltip;
  return node;
}
