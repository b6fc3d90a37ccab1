/*
 * The values of a profile's nodes, for one metric, one or all processes, and a range or all of the
 * time. A value has three channels: its width in the graph, then its blocked parts or the two sides
 * of a comparison.
 */
/* global formatShare, BEFORE, AFTER */
/* exported Stacks, WIDTH, SLEEPING, PREEMPTED, SIDE_WEIGHTS, isLeftover */

const WIDTH = 0;
const SLEEPING = 1, PREEMPTED = 2;

/* What before and after count for in a width. In their mean, removed code still has one. */
const SIDE_WEIGHTS = [[0.5, 0.5], [1, 0], [0, 1]];

/* Among the processes, these frames are none. */
function isLeftover({ kind }) {
  return kind === 'lost' || kind === 'merged';
}

class Stacks {
  /* @range and @comparison may be null. @weights are only for a comparison. */
  constructor(profile, { column, process, range, comparison, weights }) {
    Object.assign(this, { profile, column, range, comparison, weights });
    this.metric = profile.metrics[column];
    this.own = [0, 1, 2].map(() => new Float64Array(profile.size));
    if (comparison) this.readSides();
    else if (range) this.readMetric(profile.partsOf(column).byNode(profile.size, range));
    else this.readMetric(profile.nodes.own[column]);
    this.sumUp();

    const widths = this.total[WIDTH];
    this.ofAllProcesses = this.whole;
    this.processes = profile.childrenOf(0)
      .filter(node => widths[node] && !isLeftover(profile.frameOf(node)) || node === process)
      .map(node => ({ node, text: profile.frameOf(node).text, values: this.totalOf(node) }))
      .sort((a, b) => b.values[WIDTH] - a.values[WIDTH]);
    this.process = profile.parent[process] === 0 ? process : 0;
    if (this.process) {
      for (const own of this.own) own.fill(0, 0, process).fill(0, profile.end[process]);
      this.sumUp();
    }
    this.inMerged = this.sumStubs();
    this.hasMerged = this.inMerged.some(Boolean);
  }

  sumStubs() {
    const { profile, own } = this;
    const sums = [0, 0, 0];
    for (let node = 1; profile.merging && node < profile.size; node++) {
      if (!profile.isStub(node)) continue;
      for (let channel = 0; channel < 3; channel++) sums[channel] += own[channel][node];
    }
    return sums;
  }

  /* Whether the table lacks what is in merged frames, which is known only of the whole. */
  get lacksMerged() {
    return this.hasMerged && Boolean(this.process || this.range);
  }

  readMetric(values) {
    const { profile, own } = this;
    for (let node = 1; node < profile.size; node++) {
      if (!values[node]) continue;
      const state = profile.stateOf(node);
      own[WIDTH][node] = values[node];
      if (state) own[state === 'sleeping' ? SLEEPING : PREEMPTED][node] = values[node];
    }
  }

  readSides() {
    [BEFORE, AFTER].forEach((channel, side) => {
      const { values, scale } = this.comparison.side(channel);
      for (let node = 1; node < this.profile.size; node++) {
        this.own[channel][node] = values[node] * scale;
        this.own[WIDTH][node] += this.own[channel][node] * this.weights[side];
      }
    });
  }

  sumUp() {
    const { parent, size } = this.profile;
    this.total = this.own.map(own => {
      const total = own.slice();
      for (let node = size - 1; node > 0; node--) total[parent[node]] += total[node];
      return total;
    });
    this.whole = this.totalOf(0);
  }

  totalOf(node) {
    return this.total.map(total => total[node]);
  }

  isEmpty(node, values = this.total) {
    return !(values[0][node] || values[1][node] || values[2][node]);
  }

  /* A comparison has a share for each side, as that of a mean width would tell nothing. */
  formatShares(values, whole = this.whole) {
    if (!this.comparison) return formatShare(values[WIDTH], whole[WIDTH]);
    return [BEFORE, AFTER].map(channel =>
      `${formatShare(values[channel], whole[channel])} ${this.comparison.side(channel).phrase}`)
      .join(', ');
  }

  /* The nodes of a function that are not below another of its nodes. */
  outermostCalls(fn) {
    const calls = [];
    for (let node = 1; node < this.profile.size;) {
      const isCall = this.profile.frameOf(node).fn === fn;
      if (isCall) calls.push(node);
      node = isCall ? this.profile.end[node] : node + 1;
    }
    return calls;
  }

  /*
   * As `own`, but all waits end in the scheduler, so each moves up to the function that asked for
   * it. So does the work of an interpreter, to the script's function.
   */
  get self() {
    const { culprit, hasCulprits, size } = this.profile;
    if (!hasCulprits) return this.own;
    this.knownSelf = this.knownSelf || this.own.map(own => {
      const self = new Float64Array(size);
      for (let node = 1; node < size; node++) self[culprit[node]] += own[node];
      return self;
    });
    return this.knownSelf;
  }

  /* By their ids. A stack counts once for a function, however often that recurs. */
  get functions() {
    if (this.knownFunctions) return this.knownFunctions;
    const { profile, self } = this;
    this.knownFunctions = new Array(profile.frames.length);
    for (let node = 1; node < profile.size; node++) {
      const { fn, isCode, isOfWaker } = profile.frameOf(node);
      if (!isCode || isOfWaker || this.isEmpty(node)) continue;
      const row = this.rowOf(fn);
      for (let channel = 0; channel < 3; channel++) row.self[channel] += self[channel][node];
      if (node >= row.countedUntil) {
        row.total += this.total[WIDTH][node];
        row.countedUntil = profile.end[node];
      }
    }
    if (this.hasMerged) {
      for (const frame of profile.merging.frames) if (frame.isCode) this.addMerged(frame);
    }
    return this.knownFunctions;
  }

  rowOf(fn) {
    const rows = this.knownFunctions;
    if (!rows[fn.id]) rows[fn.id] = { fn, self: [0, 0, 0], total: 0, countedUntil: 0 };
    return rows[fn.id];
  }

  /* Adds to a row what the frame has in merged frames, or else marks what the row may lack. */
  addMerged({ id, fn }) {
    const { profile, column, lacksMerged } = this;
    for (const side of profile.comparison ? [0, 1] : [0]) {
      const values = profile.merging.columns[column + side];
      const self = values.self[id], total = values.total[id];
      if (!self && !total || lacksMerged && !this.knownFunctions[fn.id]) continue;
      const row = this.rowOf(fn);
      if (self) row.hasMergedSelf = true;
      if (lacksMerged) {
        if (self) row.lacksSelf = true;
        if (total) row.lacksTotal = true;
        continue;
      }
      const scale = profile.comparison ? this.comparison.side(BEFORE + side).scale : 1;
      const weight = profile.comparison ? this.weights[side] : 1;
      if (profile.comparison) row.self[BEFORE + side] += self * scale;
      row.self[WIDTH] += self * scale * weight;
      row.total += total * scale * weight;
    }
  }
}
