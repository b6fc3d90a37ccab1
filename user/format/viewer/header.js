/* The title, and what was recorded: of the run, of its range, or of both sides of a comparison. */
/* global byId, element, fill, formatAmount, formatDuration, formatShare, formatTime */
/* global WIDTH, BEFORE, AFTER, formatCount */
/* exported showHeader */

/* @extent has the `total`, the `durationNs` and the `startMs` of what is shown. */
function factsOf(metric, { total, durationNs, startMs, windowMs }) {
  const { run } = metric;
  const lost = `${formatShare(metric.lost, metric.recorded)} lost`;
  return [
    formatAmount(total, metric),
    total < metric.recorded && `${formatShare(total, metric.recorded)} of the run`,
    metric.name !== metric.unit && metric.name,
    metric.periodNs && metric.unit === 'samples' && `${Math.round(1e9 / metric.periodNs)} Hz`,
    durationNs && `over ${formatDuration(durationNs)}`,
    run.cpus && `${run.cpus} CPU${run.cpus > 1 ? 's' : ''}`,
    run.host,
    windowMs ? formatWindow(windowMs) : startMs && formatTime(startMs),
    metric.lost
      ? element('span', { className: 'warning' }, lost, run.lostAdvice && `: ${run.lostAdvice}`)
      : run.host && 'none lost', // other tools' files do not tell
  ];
}

function formatWindow([startMs, endMs]) {
  const withFraction = endMs - startMs < 10e3;
  const [start, end] = [startMs, endMs].map(time => formatTime(time, withFraction).split(' '));
  const isOneDay = start[0] === end[0] && start[2] === end[2];
  return [...start.slice(0, isOneDay ? 2 : 3), 'to', ...end.slice(isOneDay ? 1 : 0)].join(' ');
}

function factLine(name, facts) {
  return element('li', {}, name && element('b', {}, `${name} `),
    ...facts.filter(Boolean).flatMap((fact, i) => i ? [' · ', fact] : [fact]));
}

function runLine(name, metric) {
  return factLine(name, factsOf(metric, { ...metric.run, total: metric.total }));
}

function rangeLines({ profile: { timeline }, metric, range, comparison, ofAllProcesses }) {
  const totalOf = channel => Math.round(ofAllProcesses[channel] / comparison.side(channel).scale);
  const extent = {
    total: comparison ? totalOf(AFTER) : ofAllProcesses[WIDTH],
    durationNs: timeline.lengthOf(range),
    windowMs: [range.first, range.end].map(step => timeline.startMs + timeline.startOf(step) / 1e6),
  };
  return [
    factLine('Range', factsOf(metric, extent)),
    comparison && factLine('Rest', [formatAmount(totalOf(BEFORE), metric),
      `over ${formatDuration(comparison.side(BEFORE).durationNs)}`]),
  ];
}

function factLines(stacks) {
  const { comparison, metric, range } = stacks;
  if (range) return rangeLines(stacks);
  if (!comparison) return [runLine('', metric)];
  return [
    ...comparison.sides.map(side => runLine(side.name, side.metric)),
    comparison.seconds && factLine('In all', [comparison.seconds]),
  ];
}

function mergingLine(stacks) {
  const { profile: { merging, comparison, metrics }, column, range, inMerged } = stacks;
  const widestOf = each => formatAmount(merging.columns[each].widest, { unit: metrics[each].unit });
  const widest = comparison ? `${widestOf(0)} before or ${widestOf(1)} after` : widestOf(column);
  const code = text => element('code', {}, text);
  return element('li', { id: 'merging' },
    element('b', { className: 'warning' }, 'Too large for one page. '),
    `The narrowest ${formatCount(merging.before - merging.kept)} of `,
    `${formatCount(merging.before)} frames, none above ${widest}`,
    range && ' in the whole run', ', are merged into ',
    code('[merged]'), `, whose share is ${stacks.formatShares(inMerged)}. `,
    'To see them, narrow the page with ', code('--focus'), ' or ', code('--ignore'), ', or use ',
    code('--format folded'), '.');
}

function showHeader(stacks) {
  const { metrics, comparison, merging } = stacks.profile;
  const shown = comparison ? metrics : [stacks.metric];
  const targets = [...new Set(shown.map(({ run }) => run.target).filter(Boolean))].join(' → ');
  const title = comparison ? `What changed${targets && ': '}${targets}` : targets || 'Flame graph';
  document.title = `${title} · profile`;
  Object.assign(byId('title'), { textContent: title, title });
  fill(byId('facts'), [...factLines(stacks), merging && mergingLine(stacks)]);
}
