// Turns intervals into strips of pixels. Where several share a column of pixels, each fills its
// share of the height.

import { rgb } from 'shared/theme.js';

const packed = (name, opacity) =>
  new Uint32Array(Uint8Array.of(...rgb(name), 255 * opacity).buffer)[0];

export class Strips {
  #buffer = new OffscreenCanvas(1, 1);
  #view;
  #image;
  #pixels;
  #shares;
  #stacked;

  constructor(view) {
    this.#view = view;
  }

  /** Starts a frame, of a size in CSS pixels. */
  begin(width, height) {
    const columns = Math.round(width * devicePixelRatio);
    if (this.#image?.width !== columns || this.#image.height !== height) {
      Object.assign(this.#buffer, { width: columns, height });
      this.#image = new ImageData(columns, height);
      this.#pixels = new Uint32Array(this.#image.data.buffer);
      this.#shares = new Float32Array(columns);
      this.#stacked = new Float32Array(columns);
    }
    this.#pixels.fill(0);
  }

  /** `layers` maps a colour's name to its intervals. Any share at all counts as at least `least`. */
  add(layers, top, height, { opacity = 1, least = 0 } = {}) {
    const [pixels, shares, stacked] = [this.#pixels, this.#shares, this.#stacked.fill(0)];
    const columns = shares.length;
    const bottom = Math.round(top) + height - 1;
    for (const [name, intervals] of Object.entries(layers)) {
      const colour = packed(name, opacity);
      intervals.cover(this.#view.from, this.#view.size / columns, shares);
      for (let x = 0; x < columns; x++) {
        if (shares[x] <= 0) continue;
        const from = Math.ceil(stacked[x]);
        stacked[x] = Math.min(height, stacked[x] + height * Math.max(shares[x], least));
        for (let y = from; y < stacked[x]; y++) pixels[(bottom - y) * columns + x] = colour;
      }
    }
  }

  /** Draws the strips between two heights. */
  draw(context, width, top, bottom) {
    const columns = this.#image.width;
    const height = bottom - top;
    this.#buffer
      .getContext('2d', { willReadFrequently: true })
      .putImageData(this.#image, 0, 0, 0, top, columns, height);
    context.imageSmoothingEnabled = false;
    context.drawImage(this.#buffer, 0, top, columns, height, 0, top, width, height);
  }
}
