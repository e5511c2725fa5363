// Stretches of time, in order and without overlaps. Running totals make the cost of drawing them
// depend on the pixels, and not on how many there are.

/** The first index in [low, high) that passes `test`, which all later ones must pass too. */
export function bisect(low, high, test) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (test(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

export class Intervals {
  begins = [];
  ends = [];
  totals = [0];

  add(begin, end) {
    if (end <= begin) return;
    this.begins.push(begin);
    this.ends.push(end);
    this.totals.push(this.totals.at(-1) + end - begin);
  }

  /** Sets shares[x] to the part of pixel x that is covered, for pixels of `step` cycles. */
  cover(from, step, shares) {
    const { begins, ends, totals } = this;
    let next = 0;
    const coveredBefore = (time) => {
      if (ends[next] <= time) next = bisect(next, ends.length, (i) => ends[i] > time);
      return totals[next] + (begins[next] < time ? time - begins[next] : 0);
    };
    let before = coveredBefore(from);
    for (let x = 0; x < shares.length; x++) {
      const after = coveredBefore(from + (x + 1) * step);
      shares[x] = (after - before) / step;
      before = after;
    }
  }
}
