// The run against what the chip's arithmetic and HBM allow.

import { axis, keepCharted } from 'shared/chart.js';
import { byId, fill } from 'shared/dom.js';
import { decimal, percent } from 'shared/format.js';
import { token } from 'shared/theme.js';

function decades(title, low, high) {
  const afterBuildTicks = (scale) => {
    const values = [];
    const factors = high / low < 2000 ? [1, 3] : [1];
    for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power++)
      values.push(...factors.map((factor) => factor * 10 ** power));
    scale.ticks = values
      .filter((value) => low <= value && value <= high)
      .map((value) => ({ value }));
  };
  return axis(title, {
    type: 'logarithmic',
    min: low,
    max: high,
    afterBuildTicks,
    ticks: { callback: decimal },
  });
}

function rooflineChart({ unit, intensity, achieved, peak }, hbmRate) {
  const slope = hbmRate / 1000;
  const ridge = peak / slope;
  const [left, right] = [Math.min(ridge, intensity) / 20, Math.max(ridge, intensity) * 10];
  const roof = (label, data, borderDash) => ({
    label,
    data,
    borderDash,
    showLine: true,
    pointRadius: 0,
    borderWidth: 2,
    borderColor: token('muted'),
    pointStyle: 'line',
  });
  const label = ({ raw }) => `${decimal(raw.y)} T${unit}/s at ${decimal(raw.x)} ${unit}/byte`;
  return {
    type: 'scatter',
    data: {
      datasets: [
        {
          label: 'This run',
          data: [{ x: intensity, y: achieved }],
          pointRadius: 6,
          pointHoverRadius: 7,
          backgroundColor: token('busy'),
        },
        roof(
          `HBM, ${decimal(hbmRate)} GB/s`,
          [
            { x: left, y: left * slope },
            { x: ridge, y: peak },
          ],
          [5, 3],
        ),
        roof(
          `Peak, ${decimal(peak)} T${unit}/s`,
          [
            { x: ridge, y: peak },
            { x: right, y: peak },
          ],
          [],
        ),
      ],
    },
    options: {
      plugins: {
        legend: {
          display: true,
          position: 'bottom',
          labels: { usePointStyle: true, boxHeight: 8, padding: 16 },
          onClick: null,
        },
        tooltip: { displayColors: false, callbacks: { label } },
      },
      scales: {
        x: decades(`${unit} for each byte of HBM traffic`, left, right),
        y: decades(`T${unit}/s`, Math.min(left * slope, achieved / 2), peak * 2),
      },
    },
  };
}

function describe(roofline) {
  if (!roofline)
    return 'There is no roofline: it needs a finished run, and a count of its arithmetic.';
  const { unit, intensity, achieved, attainable, peak } = roofline;
  const reached = `The run reaches ${decimal(achieved)} T${unit}/s, ${percent(achieved / attainable)} of`;
  if (intensity === null)
    return `${reached} the peak. It has no HBM traffic, so it has no place on the chart.`;
  return `${reached} ${attainable < peak ? 'what HBM allows' : 'the peak'}, at ${decimal(intensity)} ${unit} a byte.`;
}

export function showRoofline({ summary: { roofline }, hbmRate }) {
  fill(byId('roofline-text'), describe(roofline));
  byId('roofline-box').hidden = !roofline?.intensity;
  if (roofline?.intensity)
    keepCharted(byId('roofline-chart'), () => rooflineChart(roofline, hbmRate))();
}
