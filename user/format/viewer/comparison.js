/*
 * Two sides to compare: two runs, or a range of the timeline and the rest. A side's values times
 * its scale are a share, a rate or a cost. Every figure shown is of that basis, like the change.
 */
/* global formatAmount, formatDuration, formatNumber, formatShare, rateScale, rateUnit */
/* exported compareRuns, compareRange, BEFORE, AFTER */

/* The channels of a value that hold the sides. */
const BEFORE = 1, AFTER = 2;

class Comparison {
  constructor(facts, sides) {
    Object.assign(this, facts, { sides });
  }

  side(channel) {
    return this.sides[channel - BEFORE];
  }

  /* What the figures are. */
  get measure() {
    if (this.basis === 'share') return 'share of each run';
    if (this.basis === 'rate') return rateUnit(this.sides[0].metric).long;
    const isMean = this.sides.some(({ runs }) => runs > 1);
    return `${this.timed ? 'time' : 'count'} in ${isMean ? 'the mean run' : 'each run'}`;
  }

  formatScaled(value) {
    if (this.basis === 'share') return formatShare(value, 1);
    return this.basis === 'cost' && this.timed ? formatDuration(value * 1e9) : formatNumber(value);
  }

  /* A scaled value, and what was recorded for it. */
  formatSide(channel, value) {
    const { scale, metric, runs, durationNs } = this.side(channel);
    const scaled = this.formatScaled(value), amount = Math.round(value / scale);
    if (this.basis === 'share') return `${scaled} · ${formatAmount(amount, metric)}`;
    const recorded = formatAmount(amount, { unit: metric.unit });
    const inRuns = runs > 1 ? ` in ${runs} runs` : '';
    if (this.basis === 'cost') return `${scaled} · ${recorded}${inRuns}`;
    return `${scaled} ${rateUnit(metric).short} · ${recorded} in ${formatDuration(durationNs)}`;
  }

  /*
   * Boxes merge nodes in ways that the writer cannot foresee, so their colour has a test of its
   * own: the share must move by two standard deviations, and the same way as the scaled value.
   * Of whole runs and within one run, it is the value that must move, whatever its share does.
   */
  isNoise(values) {
    const { judged, runJitter, sides: [before, after] } = this;
    if (!judged) return false;
    if (this.basis === 'cost' || this.isOfRange) {
      const grains = before.grain + after.grain;
      const mean = (values[BEFORE] * after.grain + values[AFTER] * before.grain) / grains;
      const noise = Math.sqrt(mean * grains + (runJitter * mean) ** 2);
      // In a short range, a single sample is a large rate.
      const slack = this.isOfRange ? Math.max(before.grain, after.grain) : 0;
      return Math.abs(values[AFTER] - values[BEFORE]) <= 2 * noise + slack;
    }
    const shares = [values[BEFORE] / before.whole, values[AFTER] / after.whole];
    const samples = before.samples + after.samples;
    const pooled = (shares[0] * before.samples + shares[1] * after.samples) / samples;
    const variance = Math.abs(pooled * (1 - pooled)) * (1 / before.samples + 1 / after.samples);
    const movement = (shares[1] - shares[0]) * Math.sign(values[AFTER] - values[BEFORE]);
    return movement <= 2 * Math.sqrt(variance) + 1e-9;
  }
}

/* A side's grain is what one sample adds to a scaled value. */
function compareRuns({ comparison, metrics, nodes }) {
  return new Comparison(comparison, comparison.sides.map((side, i) => ({
    ...side,
    name: i ? 'After' : 'Before',
    phrase: i ? 'after' : 'before',
    metric: metrics[i],
    values: nodes.own[i],
    durationNs: metrics[i].run.durationNs,
    grain: side.whole / side.samples,
  })));
}

/* Null if either side has no time. */
function compareRange(profile, column, range) {
  const { timeline, size } = profile;
  const metric = profile.metrics[column], parts = profile.partsOf(column);
  const bySteps = parts.bySteps(timeline.steps, () => 0).get(0);
  const times = bySteps ? timeline.recordedTimes(bySteps) : [];
  const sum = values => values.reduce((total, value) => total + value, 0);
  const insideNs = sum(times.slice(range.first, range.end)), restNs = sum(times) - insideNs;
  if (!insideNs || !restNs) return null;

  const inside = parts.byNode(size, range);
  const rest = parts.byNode(size, null).map((value, node) => value - inside[node]);
  const side = (name, values, durationNs) => {
    const scale = rateScale(metric) / durationNs;
    const phrase = `in the ${name.toLowerCase()}`;
    return { name, phrase, metric, values, durationNs, scale, grain: scale };
  };
  const facts = { isOfRange: true, basis: 'rate', judged: metric.unit === 'samples', runJitter: 0 };
  return new Comparison(facts, [side('Rest', rest, restNs), side('Range', inside, insideNs)]);
}
