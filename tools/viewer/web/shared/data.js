// Reads the data that the page was built with.

import { byId } from 'shared/dom.js';

export const readData = () => JSON.parse(byId('data').textContent);

async function inflate(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Response(packed).body.pipeThrough(new DecompressionStream('deflate'));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** The inverse of Column::pack(). It multiplies, since a shift would cut a value to 32 bits. */
export async function unpack({ size, bytes }) {
  const varints = await inflate(bytes);
  const values = new Float64Array(size);
  for (let i = 0, at = 0, value = 0; i < size; i++) {
    const isNegative = varints[at] & 1;
    let half = (varints[at] & 0x7f) >> 1;
    for (let weight = 64; varints[at++] & 0x80; weight *= 128)
      half += (varints[at] & 0x7f) * weight;
    value += isNegative ? -half - 1 : half;
    values[i] = value;
  }
  return values;
}

/** An object of packed columns, as an object of arrays. */
export async function unpackAll(columns) {
  const entries = Object.entries(columns).map(async ([name, column]) => [
    name,
    await unpack(column),
  ]);
  return Object.fromEntries(await Promise.all(entries));
}
