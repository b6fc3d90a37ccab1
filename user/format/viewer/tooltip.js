/* All that is known about one cell of the graph. */
/* global byId, element, fill, formatAmount, formatChange, formatShare, KIND_NAMES */
/* global WIDTH, SLEEPING, PREEMPTED, BEFORE, AFTER */
/* exported showTooltip, hideTooltip */

function amountLines(box) {
  const { metric, whole } = box.stacks;
  const line = (name, value, of) =>
    [name, `${formatShare(value, of)} · ${formatAmount(value, metric)}`];
  const own = box.ownWidth;
  const blocked = box.values[SLEEPING] + box.values[PREEMPTED];
  return [
    line('Total', box.width, whole[WIDTH]),
    own !== undefined && box.frame && line('Self', own, whole[WIDTH]),
    ...whole[SLEEPING] + whole[PREEMPTED] ? [
      line('Running', Math.max(0, box.width - blocked), box.width),
      whole[SLEEPING] && line('Sleeping', box.values[SLEEPING], box.width),
      whole[PREEMPTED] && line('Preempted', box.values[PREEMPTED], box.width),
    ] : [],
  ];
}

function changeLines({ stacks, values }) {
  const line = (name, channel) => [name, `${formatShare(values[channel], stacks.whole[channel])}` +
    ` · ${stacks.formatSide(channel, values[channel])}`];
  const change = formatChange(values[BEFORE], values[AFTER]);
  const className = values[AFTER] > values[BEFORE] ? 'grew' : 'shrank';
  return [
    line('Before', BEFORE),
    line('After', AFTER),
    ['Change', stacks.isNoise(values) ? `${change}, which may be noise`
      : element('span', { className }, change)],
  ];
}

function describeBox(box, zoomed) {
  const { frame, stacks: { profile } } = box;
  const source = profile.sourceOf(box.heaviestNode);
  const lines = [
    ...profile.comparison ? changeLines(box) : amountLines(box),
    zoomed.parent && box.depth > zoomed.depth && ['Of the zoom',
      formatShare(box.width, zoomed.width)],
    frame && frame.module && ['Module', frame.module],
    frame && source && ['Source', source],
  ].filter(Boolean);
  return [
    element('strong', {}, frame ? frame.text : 'all'),
    frame && element('span', { className: 'faint' },
      KIND_NAMES[frame.kind], frame.inlined && ', inlined'),
    element('dl', {}, ...lines.flatMap(([name, value]) =>
      [element('dt', {}, name), element('dd', {}, value)])),
  ];
}

function describeNarrow(boxes) {
  const width = boxes.reduce((sum, box) => sum + box.width, 0);
  return [
    element('strong', {}, boxes.length > 1 ? `${boxes.length} narrow frames` : boxes[0].frame.text),
    `${formatShare(width, boxes[0].stacks.whole[WIDTH])} · zoom in to see more`,
  ];
}

/* Beside the point, on whichever side has room. */
function showTooltip(cell, zoomed, x, y) {
  const tooltip = byId('tooltip');
  const margin = 8, gap = 16;
  fill(tooltip, cell.box ? describeBox(cell.box, zoomed) : describeNarrow(cell.narrow));
  tooltip.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const top = y + gap + height + margin > innerHeight ? y - gap - height : y + gap;
  tooltip.style.left = `${Math.max(margin, Math.min(x + gap, innerWidth - width - margin))}px`;
  tooltip.style.top = `${Math.max(margin, top)}px`;
}

function hideTooltip() {
  byId('tooltip').hidden = true;
}
