// Chart.js, in the page's type and colours.

import { onThemeChange, token } from 'shared/theme.js';

export function axis(title, options = {}) {
  const grid = { color: token('well'), borderColor: token('rule') };
  return { title: { display: true, text: title }, grid, ...options };
}

/** `describe` gives the chart's configuration. Returns the function that draws it anew. */
export function keepCharted(canvas, describe) {
  function draw() {
    Object.assign(Chart.defaults, {
      color: token('muted'),
      animation: false,
      maintainAspectRatio: false,
      locale: 'en-US',
    });
    Chart.defaults.font.family = token('sans');
    Chart.defaults.plugins.legend.display = false;
    Chart.getChart(canvas)?.destroy();
    new Chart(canvas, describe());
  }
  onThemeChange(draw);
  return draw;
}
