// What both pages do as they open.

import { readData } from 'shared/data.js';
import { assign, byId, element, fill } from 'shared/dom.js';
import { startTheme } from 'shared/theme.js';

export function setTitle(title) {
  document.title = `${title} · ${document.title}`;
  fill(byId('title'), title);
}

/** `build` fills the page from its data. */
export async function openPage(build) {
  startTheme();
  try {
    await build(readData());
  } catch (error) {
    assign(byId('failure'), {
      hidden: false,
      textContent: `The page could not be drawn: ${error.message}`,
    });
    throw error;
  }
  const sections = [...document.querySelectorAll('section[data-name]:not([hidden])')];
  fill(
    byId('sections'),
    sections.map(({ id, dataset }) => assign(element('a', dataset.name), { href: `#${id}` })),
  );
  requestAnimationFrame(() => document.body.setAttribute('aria-busy', 'false'));
}
