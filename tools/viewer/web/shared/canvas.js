// Canvases that stay sharp, and that redraw at most once a frame.

import { onThemeChange, token } from 'shared/theme.js';

/** Calls paint(context, width, height), in CSS pixels. Returns the function that asks for that. */
export function keepPainted(canvas, paint) {
  let isAsked = false;
  function draw() {
    isAsked = false;
    const { clientWidth, clientHeight } = canvas;
    if (!clientWidth || !clientHeight) return;
    const [width, height] = [clientWidth, clientHeight].map((size) =>
      Math.round(size * devicePixelRatio),
    );
    if (canvas.width !== width || canvas.height !== height)
      Object.assign(canvas, { width, height });
    const context = canvas.getContext('2d');
    context.reset();
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `11px ${token('sans')}`;
    context.textBaseline = 'middle';
    paint(context, clientWidth, clientHeight);
  }
  function repaint() {
    if (!isAsked) requestAnimationFrame(draw);
    isAsked = true;
  }
  new ResizeObserver(draw).observe(canvas);
  onThemeChange(repaint);
  return repaint;
}
