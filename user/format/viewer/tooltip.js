/* The tooltip, and all that is known about one cell of the graph. */
/* global byId, element, fill, formatAmount, formatChange, formatShare, KIND_NAMES, hottestLines */
/* global WIDTH, SLEEPING, PREEMPTED, BEFORE, AFTER, nameOfNarrow, atLeast, OUTSIDE_MERGED */
/* exported describeCell, describe, showTooltip, hideTooltip */

function detail(text) {
  return element('span', { className: 'detail' }, text);
}

function amountLine({ metric, whole }, name, value) {
  return [name, `${formatShare(value, whole[WIDTH])} · ${formatAmount(value, metric)}`];
}

function sumOf({ nodes }, values) {
  return nodes.reduce((sum, node) => sum + values[WIDTH][node], 0);
}

/* Self is as in the table. Where that is not what the picture suggests, a line says why. */
function selfLines(box) {
  const { stacks, nodes } = box;
  const self = sumOf(box, stacks.self), moved = self - sumOf(box, stacks.own);
  const share = formatShare(Math.abs(moved), stacks.whole[WIDTH]);
  return [
    amountLine(stacks, 'Self', self),
    moved > 0 && [detail('of that'), `${share} in waits or calls on its behalf`],
    moved < 0 && [detail('without'), `${share} that is a caller's Self`],
    ...hottestLines(stacks, nodes).map(({ text, value }) =>
      amountLine(stacks, detail(text), value)),
  ];
}

function stateLines({ stacks: { metric, whole }, values, width }) {
  const line = (name, value) =>
    [name, `${formatShare(value, width)} of its total · ${formatAmount(value, metric)}`];
  return whole[SLEEPING] + whole[PREEMPTED] ? [
    line('Running', Math.max(0, width - values[SLEEPING] - values[PREEMPTED])),
    whole[SLEEPING] && line('Sleeping', values[SLEEPING]),
    whole[PREEMPTED] && line('Preempted', values[PREEMPTED]),
  ] : [];
}

function amountLines(box) {
  const { stacks, frame, width } = box;
  if (frame && frame.isOfWaker) return [amountLine(stacks, 'Waits ended', width)];
  return [
    amountLine(stacks, 'Total', width),
    ...box.hasCallees && frame && frame.isCode ? selfLines(box) : [],
    ...stateLines(box),
  ];
}

function changeLines({ stacks: { comparison }, values }) {
  const line = channel =>
    [comparison.side(channel).name, comparison.formatSide(channel, values[channel])];
  const change = formatChange(values[BEFORE], values[AFTER]);
  const className = values[AFTER] > values[BEFORE] ? 'grew' : 'shrank';
  return [
    line(BEFORE),
    line(AFTER),
    ['Change', comparison.isNoise(values) ? `${change}, which may be noise`
      : element('span', { className }, change)],
    ['Compared', `${comparison.measure}, callees included`],
  ];
}

/* The function's row, where the box is only a part of that. */
function tableLine(box) {
  const { stacks, frame } = box, { comparison, whole } = stacks;
  const row = frame && frame.isCode && stacks.functions[frame.fn.id];
  if (!row) return null;
  const { self, total, lacksSelf, lacksTotal } = row;
  if (!comparison) {
    const isAll = box.hasCallees && total === box.width && self[WIDTH] === sumOf(box, stacks.self);
    const share = (isPartial, value) => atLeast(isPartial, formatShare(value, whole[WIDTH]));
    return !isAll && ['All its calls',
      `Self ${share(lacksSelf, self[WIDTH])} · Total ${share(lacksTotal, total)}`];
  }
  if (lacksSelf) return null;
  const sides = [BEFORE, AFTER].map(channel => comparison.formatScaled(self[channel]));
  return (self[BEFORE] || self[AFTER]) &&
    ['All its calls', `Self ${sides.join(' → ')} · ${formatChange(self[BEFORE], self[AFTER])}`];
}

/* Each of @lines is a name and a value, or false. */
function describe(title, subtitle, lines) {
  return [
    element('strong', {}, title),
    element('span', { className: 'faint' }, subtitle),
    element('dl', {}, ...lines.filter(Boolean).flatMap(([name, value]) =>
      [element('dt', {}, name), element('dd', {}, value)])),
  ];
}

function describeBox(box, zoomed) {
  const { frame, stacks } = box;
  const source = stacks.profile.sourceOf(box.heaviestNode);
  const kind = !frame ? 'All stacks' : [
    KIND_NAMES[frame.kind],
    frame.inlined && 'inlined',
    frame.isOfWaker && frame.kind !== 'waker' && 'in a waker',
    box.isPartial && `counted only ${OUTSIDE_MERGED}`,
  ].filter(Boolean).join(', ');
  return describe(frame ? frame.text : 'all', kind, [
    ...stacks.comparison ? changeLines(box) : amountLines(box),
    zoomed.parent && box.depth > zoomed.depth &&
      ['Of the zoom', stacks.formatShares(box.values, zoomed.values)],
    tableLine(box),
    frame && frame.module && ['Module', frame.module],
    frame && source && ['Source', source],
  ]);
}

function describeNarrow(boxes, member) {
  const { stacks } = member;
  const values = [0, 1, 2].map(channel => boxes.reduce((sum, box) => sum + box.values[channel], 0));
  return describe(nameOfNarrow(boxes), 'Too narrow to draw; click to zoom', [
    ['Total', `${stacks.formatShares(values)}${member.isPartial ? ` ${OUTSIDE_MERGED}` : ''}`],
    boxes.length > 1 && ['Here', member.frame.text],
  ]);
}

/* @member is the one that is pointed at, in a cell of narrow boxes. */
function describeCell({ box, narrow }, zoomed, member) {
  return box ? describeBox(box, zoomed) : describeNarrow(narrow, member || narrow[0]);
}

/* Beside the point, on whichever side has room. Without @content, it only moves. */
function showTooltip(content, x, y) {
  const tooltip = byId('tooltip');
  const margin = 8, gap = 16;
  if (content) fill(tooltip, content);
  tooltip.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const top = y + gap + height + margin > innerHeight ? y - gap - height : y + gap;
  tooltip.style.left = `${Math.max(margin, Math.min(x + gap, innerWidth - width - margin))}px`;
  tooltip.style.top = `${Math.max(margin, top)}px`;
}

function hideTooltip() {
  byId('tooltip').hidden = true;
}
