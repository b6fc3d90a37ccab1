/* The picture in the strip: the load of each step, stacked by process, and that of the matches. */
/* global byId, element, fill, formatNumber, rateScale, rateUnit, legendEntry, describe */
/* global nameOfMatch */
/* exported Chart */

const LANE_COLOURS = 6; // --lane-0 and so on, in style.css
const CHART_WIDTH = 10000, CHART_HEIGHT = 1000;

class Chart {
  /* Of the process and the metric of @stacks, but of all the time. */
  constructor({ profile, column, metric, process }) {
    Object.assign(this, { profile, metric, timeline: profile.timeline });
    this.parts = profile.partsOf(column);
    this.isShown = group =>
      this.parts.node[group] >= process && this.parts.node[group] < profile.end[process];
    this.lanes = this.findLanes();
    this.matched = null;
  }

  /* The heaviest processes have one each, and the others share the last. */
  findLanes() {
    const { parts, profile, isShown } = this;
    const totals = new Map();
    parts.process.forEach((name, group) => {
      if (isShown(group)) totals.set(name, (totals.get(name) || 0) + parts.valueIn(group, null));
    });
    const names = [...totals.keys()].sort((a, b) => totals.get(b) - totals.get(a));
    const laneOf = new Map(names.map((name, rank) => [name, Math.min(rank, LANE_COLOURS)]));
    const loads = this.loadsBy(group => laneOf.get(parts.process[group]));
    return names.slice(0, LANE_COLOURS + 1).map((name, lane) => ({
      name: lane < LANE_COLOURS || names.length === lane + 1
        ? profile.strings[name] || '[unnamed]' : `${names.length - lane} others`,
      colour: `var(--lane-${lane})`,
      loads: loads.get(lane),
    }));
  }

  loadsBy(keyOf) {
    const { parts, timeline } = this;
    const scale = rateScale(this.metric);
    const series = parts.bySteps(timeline.steps, group =>
      this.isShown(group) ? keyOf(group) : null);
    return new Map([...series].map(([key, values]) => [key, values.map((value, step) =>
      value * scale / timeline.lengthOf({ first: step, end: step + 1 }))]));
  }

  formatLoad(load) {
    return `${formatNumber(load)} ${rateUnit(this.metric).short}`;
  }

  /* Each lane is drawn from the floor, behind the lanes below it. */
  show(matches, palette) {
    const { lanes, parts, timeline } = this;
    let heights = new Float64Array(timeline.steps);
    const stacked = lanes.map(({ colour, loads }) =>
      ({ colour, loads: heights = heights.map((height, step) => height + loads[step]) }));
    const peak = Math.max(...heights);
    const matched = matches &&
      this.loadsBy(group => matches.atOrAbove[parts.node[group]] ? 0 : null).get(0);
    this.matched = matched &&
      { name: nameOfMatch(matches), colour: palette.colour('match'), loads: matched };

    const chart = byId('chart');
    chart.setAttribute('viewBox', `0 0 ${CHART_WIDTH} ${CHART_HEIGHT}`);
    chart.classList.toggle('has-matches', Boolean(matches));
    fill(chart, [
      ...stacked.reverse().map(lane => this.area(lane, peak, 'lane')),
      this.matched && this.area(this.matched, peak, 'match'),
    ]);
    byId('peak').textContent = `up to ${this.formatLoad(peak)}`;
    fill(byId('lanes'), lanes.map(({ colour, name }) => legendEntry(colour, name)));
    fill(byId('axis'), timeline.ticks().map(({ share, text }) => {
      const tick = element('span', {}, text);
      tick.style.left = `${100 * share}%`;
      return tick;
    }));
  }

  area({ colour, loads }, peak, kind) {
    const { timeline } = this;
    const edges = Array.from(loads, (load, step) =>
      `V${Math.round(CHART_HEIGHT * (1 - load / peak))}` +
      `H${Math.round(CHART_WIDTH * timeline.startOf(step + 1) / timeline.lengthNs)}`);
    const path = document.createElementNS(byId('chart').namespaceURI, 'path');
    path.setAttribute('d', `M0 ${CHART_HEIGHT}${edges.join('')}V${CHART_HEIGHT}Z`);
    path.classList.add(kind);
    path.style.color = colour;
    return path;
  }

  describeStep(step) {
    const { timeline, lanes } = this;
    const [start, end] = [step, step + 1].map(each => timeline.format(timeline.startOf(each)));
    const total = lanes.reduce((sum, { loads }) => sum + loads[step], 0);
    return describe(`${start} to ${end}`, this.formatLoad(total), [...lanes, this.matched]
      .map(lane => lane && lane.loads[step] && [lane.name, this.formatLoad(lane.loads[step])]));
  }
}
