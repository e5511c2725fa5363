// The light and the dark theme. Canvases take their colours from the style sheet through this.

import { byId } from 'shared/dom.js';

const root = document.documentElement;
const listeners = [];
const cache = new Map();

/** The value of a variable of the style sheet. */
export function token(name) {
  if (!cache.has(name))
    cache.set(name, getComputedStyle(root).getPropertyValue(`--${name}`).trim());
  return cache.get(name);
}

export const rgb = (name) => [1, 3, 5].map((at) => parseInt(token(name).slice(at, at + 2), 16));

export const onThemeChange = (listener) => listeners.push(listener);

function setDark(isDark) {
  root.dataset.theme = isDark ? 'dark' : 'light';
  byId('theme').textContent = isDark ? 'Light theme' : 'Dark theme';
  cache.clear();
  for (const listener of listeners) listener();
}

export function startTheme() {
  const system = matchMedia('(prefers-color-scheme: dark)');
  system.onchange = () => setDark(system.matches);
  byId('theme').onclick = () => setDark(root.dataset.theme !== 'dark');
  setDark(system.matches);
}
