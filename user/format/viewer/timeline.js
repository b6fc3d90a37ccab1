/* The times of a profile's steps. Times are in nanoseconds from the start of the first. */
/* global localTime, formatZone */
/* exported Timeline */

const MILLISECOND = 1e6, SECOND = 1e9, MINUTE = 60e9, HOUR = 3600e9, DAY = 24 * HOUR;
const LONGEST_WITH_OFFSETS = 10 * MINUTE;
const MOST_TICKS = 10;
const TICK_INTERVALS = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500].map(count => count * MILLISECOND),
  ...[SECOND, MINUTE].flatMap(unit => [1, 2, 5, 10, 15, 30].map(count => count * unit)),
  ...[1, 2, 3, 6, 12].map(count => count * HOUR),
];

class Timeline {
  constructor({ startMs, lengthNs, stepNs, steps, offsetNs }, run) {
    Object.assign(this, { startMs, lengthNs, stepNs, steps, offsetNs: offsetNs || 0 });
    // Offsets count from the start of the input, and a window does not always know where that is.
    this.usesClock = Boolean(run.windowMs) && offsetNs === undefined ||
      lengthNs > LONGEST_WITH_OFFSETS;
    this.gapNs = Math.max(0, lengthNs - (run.durationNs || lengthNs));
  }

  /* In the URL, a range is its first and its last step. Null if @text is none. */
  parseRange(text) {
    const [first, last] = (/^(\d+)-(\d+)$/.exec(text) || []).slice(1).map(Number);
    return first <= last && last < this.steps ? { first, end: last + 1 } : null;
  }

  static writeRange({ first, end }) {
    return `${first}-${end - 1}`;
  }

  startOf(step) {
    return step < this.steps ? step * this.stepNs : this.lengthNs;
  }

  lengthOf({ first, end }) {
    return this.startOf(end) - this.startOf(first);
  }

  /* @share is of the way from the start to the end. */
  stepAt(share) {
    return Math.max(0, Math.min(Math.floor(share * this.lengthNs / this.stepNs), this.steps - 1));
  }

  /*
   * How long the recorder ran in each step. Of a folder's gaps only the sum is known, so they are
   * taken to be the emptiest steps.
   */
  recordedTimes(valueByStep) {
    const steps = Array.from({ length: this.steps }, (_, step) => step);
    const times = steps.map(step => this.lengthOf({ first: step, end: step + 1 }));
    steps.sort((a, b) => valueByStep[a] - valueByStep[b]);
    for (const step of steps.slice(0, Math.round(this.gapNs / this.stepNs))) times[step] = 0;
    return times;
  }

  /* To the nearest @unit, or so. */
  format(time, unit = this.stepNs) {
    if (!this.usesClock) return `+${Number(((this.offsetNs + time) / SECOND).toFixed(4))}s`;
    const text = localTime(Math.round(this.startMs + time / MILLISECOND));
    const digits = Math.min(3, Math.ceil(Math.log10(SECOND / unit)));
    return text.slice(this.lengthNs > DAY ? 5 : 11, digits > 0 ? 20 + digits : 19)
      .replace('T', ' ');
  }

  /* Round times for an axis. */
  ticks() {
    const interval = TICK_INTERVALS.find(each => each * MOST_TICKS >= this.lengthNs) ||
      DAY * Math.ceil(this.lengthNs / MOST_TICKS / DAY);
    const origin = this.usesClock
      ? Date.parse(`${localTime(this.startMs)}Z`) % (interval / MILLISECOND) * MILLISECOND
      : this.offsetNs % interval;
    const ticks = [];
    for (let time = origin && interval - origin; time < this.lengthNs; time += interval) {
      ticks.push({ share: time / this.lengthNs, text: this.format(time, interval) });
    }
    return ticks;
  }

  /* What has `profile report` read just this range. */
  optionsFor({ first, end }) {
    const times = [this.startOf(first), this.startOf(end)];
    const [since, until] = this.usesClock ? this.clockBounds(times) : this.offsetBounds(times);
    return `--since ${since} --until ${until}`;
  }

  offsetBounds([start, end]) {
    const inMs = time => (this.offsetNs + time) / MILLISECOND;
    return [Math.round(inMs(start)), Math.ceil(inMs(end))].map(ms => `+${ms / 1000}s`);
  }

  /* An interval that is partly in a range counts whole, so these keep clear of the neighbours. */
  clockBounds([start, end]) {
    const digits = Math.max(0, Math.min(3, Math.ceil(Math.log10(4 * SECOND / this.stepNs))));
    const unitMs = 10 ** (3 - digits);
    const inUnits = time => (this.startMs + time / MILLISECOND) / unitMs;
    return [Math.ceil(inUnits(start) + 0.5), Math.floor(inUnits(end) - 0.5)].map(units =>
      localTime(units * unitMs).slice(0, digits ? 20 + digits : 19) + formatZone(units * unitMs));
  }
}
