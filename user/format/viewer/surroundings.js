/* What is said around the graph: the header, the selectors, the trail, the legend. */
/* global byId, element, fill, formatAmount, formatDuration, formatShare */
/* exported showHeader, showSelectors, showTrail, showLegend, showEmptiness */

const LONGEST_TRAIL = 4;
const MOST_PROCESSES = 1000;
const FRAME_CHOICES = {
  mixed: 'Mixed frames',
  script: 'Script frames',
  all: 'All frames',
  native: 'Native frames',
};

function formatTime(milliseconds) {
  const time = new Date(milliseconds);
  const local = new Date(milliseconds - time.getTimezoneOffset() * 60e3);
  const zone = /GMT\S*/.exec(time.toString())[0].replace('GMT', 'UTC').replace('+0000', '');
  return `${local.toISOString().slice(0, 19).replace('T', ' ')} ${zone}`;
}

function factsOf(metric) {
  const { run } = metric;
  const lost = `${formatShare(metric.lost, metric.recorded)} lost`;
  return [
    formatAmount(metric.total, metric),
    metric.total < metric.recorded && `${formatShare(metric.total, metric.recorded)} of the run`,
    metric.name !== metric.unit && metric.name,
    metric.periodNs && metric.unit === 'samples' && `${Math.round(1e9 / metric.periodNs)} Hz`,
    run.durationNs && `over ${formatDuration(run.durationNs)}`,
    run.cpus && `${run.cpus} CPU${run.cpus > 1 ? 's' : ''}`,
    run.host,
    run.startMs && formatTime(run.startMs),
    metric.lost
      ? element('span', { className: 'warning' }, lost, run.lostAdvice && `: ${run.lostAdvice}`)
      : run.host && 'none lost', // other tools' files do not tell
  ].filter(Boolean).flatMap((fact, i) => i ? [' · ', fact] : [fact]);
}

function showHeader({ profile: { metrics, comparison }, metric }) {
  const shown = comparison ? metrics : [metric];
  const targets = [...new Set(shown.map(({ run }) => run.target).filter(Boolean))].join(' → ');
  const title = comparison ? `What changed${targets && ': '}${targets}` : targets || 'Flame graph';
  document.title = `${title} · profile`;
  Object.assign(byId('title'), { textContent: title, title });
  const facts = shown.map((each, side) => element('li', {},
    comparison && element('b', {}, side ? 'After ' : 'Before '),
    ...factsOf(each)));
  if (comparison && comparison.seconds) {
    facts.push(element('li', {}, element('b', {}, 'In all '), comparison.seconds));
  }
  fill(byId('facts'), facts);
}

function showSelectors({ profile, metric, processes, process }, choice) {
  const choices = profile.comparison
    ? ['Widths: both runs', 'Widths: before', 'Widths: after']
    : profile.metrics.slice(0, profile.metricCount).map(({ name }) => name);
  fill(byId('metric'), choices.map((text, i) => new Option(text, i, false, i === choice)));
  byId('metric').hidden = choices.length < 2;

  fill(byId('frames'), Object.entries(FRAME_CHOICES).map(([name, text]) =>
    new Option(text, name, false, name === metric.frames)));
  byId('frames').hidden = profile.frameChoices.length < 2;

  const listed = processes.filter(({ node }, i) => i < MOST_PROCESSES || node === process);
  fill(byId('process'), [new Option('All processes', 0), ...listed.map(({ node, text, share }) =>
    new Option(`${text} (${formatShare(share, 1)})`, node, false, node === process))]);
  byId('process').hidden = processes.length < 2 && !process;
}

/* The way from everything to the zoomed box. Each step leads back. */
function showTrail(root, zoomed, bottomUp, { onReset, onZoom }) {
  const note = (text, className = 'fixed') => element('span', { className }, text);
  const step = (box, text = box.frame.text) => element('button',
    { title: text, disabled: box === zoomed, onclick: () => onZoom(box) }, text);
  const { path } = zoomed;
  const isWhole = !root.frame && !path.length;
  const steps = [
    element('button', { disabled: isWhole, onclick: onReset }, 'All stacks'),
    root.frame && step(root, `${bottomUp ? 'Callers' : 'Callees'} of ${root.frame.text}`),
    path.length > LONGEST_TRAIL && note('…'),
    ...path.slice(-LONGEST_TRAIL).map(box => step(box)),
  ].filter(Boolean);
  fill(byId('trail'), [
    ...steps.flatMap((item, i) => i ? [note('›'), item] : [item]),
    isWhole ? note('· click a frame to zoom', '')
      : note(`· ${formatShare(zoomed.width, zoomed.stacks.whole[0])}`),
  ]);
  byId('trail').hidden = isWhole && !root.width;
}

function showLegend(palette, hasMatches) {
  const entries = palette.legend();
  if (entries.length) entries.push([palette.colour('narrow'), 'Too narrow to draw']);
  if (hasMatches) entries.push([palette.colour('match'), 'Match']);
  fill(byId('legend'), entries.map(([colour, text]) => {
    const swatch = element('span', { className: 'swatch' });
    swatch.style.background = colour;
    return element('li', {}, swatch, text);
  }));
}

function showEmptiness(root) {
  const { profile, metric, process } = root.stacks;
  let why = metric.run.whyEmpty;
  if (root.frame || process || profile.comparison) why = 'there are none in this view';
  else if (metric.recorded) why = 'none passes --focus and --ignore; loosen the pattern';
  fill(byId('empty'), [element('strong', {}, 'No samples'),
    why && `${why[0].toUpperCase()}${why.slice(1)}.`]);
  byId('empty').hidden = root.width > 0;
  byId('graph').hidden = !root.width;
}
