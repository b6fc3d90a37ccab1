/*
 * The values of a profile's nodes, for one metric and one or all processes. A value has three
 * channels: its width in the graph, then its blocked parts or the two sides of a comparison.
 */
/* global formatAmount */
/* exported Stacks, WIDTH, SLEEPING, PREEMPTED, BEFORE, AFTER */

const WIDTH = 0;
const SLEEPING = 1, PREEMPTED = 2;
const BEFORE = 1, AFTER = 2;

const BLOCKED_CHANNELS = new Map([['[sleeping]', SLEEPING], ['[preempted]', PREEMPTED]]);
/* What before and after count for in a width. In their mean, removed code still has one. */
const SIDE_WEIGHTS = [[0.5, 0.5], [1, 0], [0, 1]];

class Stacks {
  /* In a comparison, @choice is an index of SIDE_WEIGHTS and not of the metrics. */
  constructor(profile, choice, process) {
    this.profile = profile;
    this.metric = profile.metrics[profile.comparison ? 0 : choice];
    this.own = [0, 1, 2].map(() => new Float64Array(profile.size));
    if (profile.comparison) this.readSides(SIDE_WEIGHTS[choice]);
    else this.readMetric(profile.nodes.own[choice]);
    this.sumUp();

    const widths = this.total[WIDTH];
    this.processes = profile.childrenOf(0)
      .filter(node => widths[node] && profile.frameOf(node).kind !== 'lost' || node === process)
      .map(node => ({ node, text: profile.frameOf(node).text, share: widths[node] / widths[0] }))
      .sort((a, b) => b.share - a.share);
    this.process = profile.parent[process] === 0 ? process : 0;
    if (this.process) {
      for (const own of this.own) own.fill(0, 0, process).fill(0, profile.end[process]);
      this.sumUp();
    }
    this.whole = this.total.map(total => total[0]);
  }

  /* A leaf that marks blocked time is no frame: it becomes a part of its parent's own value. */
  readMetric(values) {
    const { profile, own } = this;
    for (let node = 1; node < profile.size; node++) {
      if (!values[node]) continue;
      const parent = profile.parent[node];
      const blocked = parent && BLOCKED_CHANNELS.get(profile.frameOf(node).text);
      own[WIDTH][blocked ? parent : node] += values[node];
      if (blocked) own[blocked][parent] += values[node];
    }
  }

  readSides(weights) {
    const { nodes, comparison, size } = this.profile;
    [BEFORE, AFTER].forEach((channel, side) => {
      for (let node = 1; node < size; node++) {
        this.own[channel][node] = nodes.own[side][node] * comparison.sides[side].scale;
        this.own[WIDTH][node] += this.own[channel][node] * weights[side];
      }
    });
  }

  /* A scaled value of BEFORE or AFTER, as it was recorded. */
  formatSide(channel, value) {
    const { metrics, comparison } = this.profile;
    const side = channel - BEFORE;
    return formatAmount(Math.round(value / comparison.sides[side].scale), metrics[side]);
  }

  /*
   * Boxes merge nodes in ways that the writer cannot foresee, so their colour has a test of its
   * own: the share must move by two standard deviations, and the same way as the scaled value.
   * Of whole runs it is the cost that must move, whatever its share does.
   */
  isNoise(values) {
    const { judged, byCost, runJitter, sides: [before, after] } = this.profile.comparison;
    if (!judged) return false;
    if (byCost) {
      const steps = before.whole / before.samples + after.whole / after.samples;
      const mean = (values[BEFORE] + values[AFTER]) / 2;
      const noise = Math.sqrt(mean * steps + (runJitter * mean) ** 2);
      return Math.abs(values[AFTER] - values[BEFORE]) <= 2 * noise;
    }
    const shares = [values[BEFORE] / before.whole, values[AFTER] / after.whole];
    const samples = before.samples + after.samples;
    const pooled = (shares[0] * before.samples + shares[1] * after.samples) / samples;
    const variance = Math.abs(pooled * (1 - pooled)) * (1 / before.samples + 1 / after.samples);
    const movement = (shares[1] - shares[0]) * Math.sign(values[AFTER] - values[BEFORE]);
    return movement <= 2 * Math.sqrt(variance) + 1e-9;
  }

  sumUp() {
    const { parent, size } = this.profile;
    this.total = this.own.map(own => {
      const total = own.slice();
      for (let node = size - 1; node > 0; node--) total[parent[node]] += total[node];
      return total;
    });
  }

  isEmpty(node, values = this.total) {
    return !(values[0][node] || values[1][node] || values[2][node]);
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
   * All waits end in the scheduler, so each moves up to the function that asked for it. So does the
   * work of an interpreter, to the script's function.
   */
  ownByCulprit() {
    const { parent, nodes, comparison } = this.profile;
    if (!nodes.culprits.length) return this.own;
    const own = this.own.map(values => values.slice());
    for (const [end, levels] of nodes.culprits) {
      const blocked = BLOCKED_CHANNELS.get(this.profile.frameOf(end).text);
      let culprit = end;
      for (let level = 0; level < levels; level++) culprit = parent[culprit];
      const move = (channel, from, value) => {
        own[channel][from] -= value;
        own[channel][culprit] += value;
      };
      if (comparison) {
        this.own.forEach((values, channel) => move(channel, end, values[end]));
      } else if (blocked) {
        const from = parent[end];
        for (const channel of [WIDTH, blocked]) move(channel, from, this.own[blocked][from]);
      } else {
        const [width, sleeping, preempted] = this.own.map(values => values[end]);
        move(WIDTH, end, width - sleeping - preempted);
      }
    }
    return own;
  }

  /* A stack counts once for a function, however often that recurs. */
  functions() {
    const { profile } = this;
    const rows = new Array(profile.frames.length);
    const own = this.ownByCulprit();
    for (let node = 1; node < profile.size; node++) {
      const { fn, isCode } = profile.frameOf(node);
      if (!isCode || this.isEmpty(node)) continue;
      if (!rows[fn.id]) rows[fn.id] = { fn, own: [0, 0, 0], total: 0, countedUntil: 0 };
      const row = rows[fn.id];
      for (let channel = 0; channel < 3; channel++) row.own[channel] += own[channel][node];
      if (node >= row.countedUntil) {
        row.total += this.total[WIDTH][node];
        row.countedUntil = profile.end[node];
      }
    }
    return rows.filter(Boolean);
  }
}
