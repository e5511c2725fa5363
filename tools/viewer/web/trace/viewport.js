// The stretch of the run that the timeline shows, and the gestures that move it.

const LEAST_CYCLES = 8;
const DRAG_PIXELS = 4;

export class Viewport {
  constructor([first, last], onChange) {
    Object.assign(this, { first, last: Math.max(last, first + LEAST_CYCLES), onChange });
    Object.assign(this, { from: first, size: this.last - first });
  }

  /** Shows `size` cycles, with `cycle` at the fraction `at` of the width if the run allows. */
  place(cycle, at, size = this.size) {
    this.size = Math.min(Math.max(size, LEAST_CYCLES), this.last - this.first);
    this.from = Math.min(Math.max(cycle - at * this.size, this.first), this.last - this.size);
    this.onChange();
  }

  cycleAt = (at) => this.from + at * this.size;
  zoom = (factor, at = 0.5) => this.place(this.cycleAt(at), at, this.size / factor);
  pan = (widths) => this.place(this.cycleAt(widths), 0);
  showAll = () => this.place(this.first, 0, Infinity);
}

/** A plain wheel is left to scroll the lanes. `onHover` and `onClick` get what is not a drag. */
export function bindGestures(canvas, scroller, view, { onHover, onClick }) {
  let drag;
  canvas.onpointerdown = (event) => {
    if (event.button !== 0) return;
    drag = {
      x: event.clientX,
      y: event.clientY,
      cycle: view.cycleAt(event.offsetX / canvas.clientWidth),
      top: scroller.scrollTop,
    };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!drag) return onHover(event);
    drag.hasMoved ||= Math.hypot(event.clientX - drag.x, event.clientY - drag.y) > DRAG_PIXELS;
    if (!drag.hasMoved) return undefined;
    scroller.scrollTop = drag.top + drag.y - event.clientY;
    return view.place(drag.cycle, event.offsetX / canvas.clientWidth);
  };
  canvas.onpointerup = (event) => drag && !drag.hasMoved && onClick(event);
  canvas.onlostpointercapture = () => (drag = undefined);

  canvas.addEventListener(
    'wheel',
    (event) => {
      const { deltaX, deltaY, offsetX } = event;
      if (event.ctrlKey || event.metaKey)
        view.zoom(
          Math.exp(-Math.max(-50, Math.min(deltaY, 50)) / 100),
          offsetX / canvas.clientWidth,
        );
      else if (event.shiftKey || Math.abs(deltaX) > Math.abs(deltaY))
        view.pan((deltaX || deltaY) / canvas.clientWidth);
      else return;
      event.preventDefault();
    },
    { passive: false },
  );

  const [closer, farther, left, right] = [
    () => view.zoom(1.5),
    () => view.zoom(1 / 1.5),
    () => view.pan(-0.15),
    () => view.pan(0.15),
  ];
  const keys = {
    w: closer,
    '+': closer,
    s: farther,
    '-': farther,
    a: left,
    ArrowLeft: left,
    d: right,
    ArrowRight: right,
    0: view.showAll,
  };
  canvas.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !keys[event.key]) return;
    event.preventDefault();
    keys[event.key]();
  };
}
