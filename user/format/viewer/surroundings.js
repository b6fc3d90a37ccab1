/* What is said around the graph: the selectors, what a search found, the trail, the legend. */
/* global byId, element, fill, fillName, findDifferences, formatCount, rootBox */
/* global nameOfMatch, OUTSIDE_MERGED */
/* exported showSelectors, showMatched, showPosition, showTrail, showLegend, legendEntry */
/* exported showEmptiness */

const LONGEST_TRAIL = 4;
const MOST_PROCESSES = 1000;
const FRAME_CHOICES = {
  mixed: 'Mixed frames',
  script: 'Script frames',
  all: 'All frames',
  native: 'Native frames',
};

function showSelectors(stacks, choice) {
  const { profile, metric, processes, process, ofAllProcesses } = stacks;
  const choices = profile.comparison
    ? ['Widths: both runs', 'Widths: before', 'Widths: after']
    : profile.metrics.slice(0, profile.metricCount).map(({ name }) => name);
  fill(byId('metric'), choices.map((text, i) => new Option(text, i, false, i === choice)));
  byId('metric').hidden = choices.length < 2;

  fill(byId('frames'), Object.entries(FRAME_CHOICES).map(([name, text]) =>
    new Option(text, name, false, name === metric.frames)));
  byId('frames').hidden = profile.frameChoices.length < 2;

  const listed = processes.filter(({ node }, i) => i < MOST_PROCESSES || node === process);
  const option = ({ node, text, values }) => new Option(
    `${text} (${stacks.formatShares(values, ofAllProcesses)})`, node, false, node === process);
  fill(byId('process'), [new Option('All processes', 0), ...listed.map(option)]);
  byId('process').hidden = processes.length < 2 && !process;
}

function describeMatched(zoomed, found) {
  const { stacks, frame } = zoomed;
  const shares = box => stacks.formatShares(box.matchedValues(found), box.values);
  if (stacks.comparison) return `matched${frame ? ' in the zoom' : ''}: ${shares(zoomed)}`;
  if (!frame) return `${shares(zoomed)} matched`;
  return `${shares(zoomed)} of the zoom matched, ${shares(rootBox(stacks, false, null))} of all`;
}

/* Always of the text in the search box, whichever row is selected. */
function showMatched(zoomed, found, query) {
  const caveat = found && (found.isPartial || zoomed.isPartial) ? `, ${OUTSIDE_MERGED}` : '';
  byId('matched').value = found ? describeMatched(zoomed, found) + caveat : '';
  byId('as-pattern').hidden = !(query && query.isPattern);
}

function showPosition(matches, tour, isOfRow) {
  const count = tour && `${formatCount(tour.boxes.length)}${tour.isComplete ? '' : '+'}`;
  byId('tour').hidden = !matches;
  byId('position').value = !tour ? ''
    : tour.current ? `${isOfRow ? 'call ' : ''}${formatCount(tour.at + 1)} of ${count}` : 'none';
}

/* The way from everything to the zoomed box. Each step leads back. */
function showTrail(root, zoomed, bottomUp, { onReset, onZoom }) {
  const note = (text, className = 'fixed') => element('span', { className }, text);
  const { path } = zoomed;
  const differences = findDifferences(path.slice(-LONGEST_TRAIL).map(({ frame }) => frame.text));
  const step = (box, text = box.frame.text) => element('button',
    { title: text, disabled: box === zoomed, onclick: () => onZoom(box) },
    fillName(element('span', { className: 'name' }), text, differences.get(text) || 0));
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
      : note(`· ${zoomed.stacks.formatShares(zoomed.values)}`),
    zoomed.isPartial && note(OUTSIDE_MERGED, 'fixed warning'),
    isWhole && bottomUp && root.stacks.hasMerged &&
      note(`· functions count only ${OUTSIDE_MERGED}`, 'warning'),
  ]);
  byId('trail').hidden = isWhole && !root.width;
}

function legendEntry(colour, text) {
  const swatch = element('span', { className: 'swatch' });
  swatch.style.background = colour;
  return element('li', {}, swatch, text);
}

function showLegend(palette, matches) {
  const entries = palette.legend();
  if (entries.length) entries.push([palette.colour('narrow'), 'Too narrow to draw']);
  if (matches) entries.push([palette.colour('match'), nameOfMatch(matches)]);
  fill(byId('legend'), entries.map(([colour, text]) => legendEntry(colour, text)));
}

function showEmptiness(root) {
  const { metric, process, range, comparison } = root.stacks;
  let why = metric.run.whyEmpty;
  if (root.isPartial) why = `there are none ${OUTSIDE_MERGED}`;
  else if (root.frame || process || range || comparison) why = 'there are none in this view';
  else if (metric.recorded) why = 'none passes --focus and --ignore; loosen the pattern';
  fill(byId('empty'), [element('strong', {}, 'No samples'),
    why && `${why[0].toUpperCase()}${why.slice(1)}.`]);
  byId('empty').hidden = root.width > 0;
  byId('graph').hidden = !root.width;
}
