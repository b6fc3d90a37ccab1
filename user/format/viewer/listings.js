/* What the table of functions says: its rows, its columns, a note above them, and a row's lines. */
/* global formatAmount, formatChange, formatShare, hottestLinesOfFunction, WIDTH, BEFORE, AFTER */
/* global atLeast */
/* exported listFunctions, listChanges */

/* The largest first. */
function by(value) {
  return (a, b) => value(b) - value(a);
}

const LACKING = 'For one process or a range, this leaves out what is in merged frames: ' +
  'a figure with ≥ may be higher, and functions may be missing.';

function listFunctions(stacks) {
  const whole = stacks.whole[WIDTH];
  const figure = (value, lacks) => ({
    text: atLeast(lacks, formatShare(value, whole)),
    title: atLeast(lacks, formatAmount(value, stacks.metric)),
    share: value / whole,
  });
  const column = (key, title, help, value, lacks) =>
    ({ key, title, help, compare: by(value), cell: row => figure(value(row), lacks(row)) });
  const self = column('self', 'Self', 'In the function itself, and in waits that it asked for',
    row => row.self[WIDTH], row => row.lacksSelf);
  const total = column('total', 'Total', 'In it and in all that it calls', row => row.total,
    row => row.lacksTotal);
  const isPartial = fn => stacks.functions[fn.id].hasMergedSelf;
  return {
    rows: stacks.functions.filter(Boolean).sort(total.compare),
    columns: [{ ...self, isDefault: true }, total],
    note: '',
    caveat: stacks.lacksMerged && LACKING,
    linesOf: fn => hottestLinesOfFunction(stacks, fn)
      .map(line => ({ ...line, figure: figure(line.value, isPartial(fn)) })),
  };
}

/* A row's rank is above 0 if its change is to be believed. */
function judgeChanges({ comparison, process }) {
  if (comparison.isOfRange) {
    return {
      rank: row => Number(comparison.judged && !row.lacksSelf && !comparison.isNoise(row.self)),
      believed: 'Beyond two standard deviations of noise',
      verdict: comparison.judged ? '' : 'The noise in these values is unknown.',
    };
  }
  // Only whole runs were tested, so a single process has nothing significant.
  const { significant, verdict } = comparison;
  const ranks = new Map(significant.map((text, i) => [text, significant.length - i]));
  return {
    rank: row => !process && ranks.get(row.fn.text) || 0,
    believed: 'Significant',
    verdict: process ? 'Significance is judged only for all processes together.' : verdict,
  };
}

function listChanges(stacks) {
  const { comparison, whole } = stacks;
  const { rank, believed, verdict } = judgeChanges(stacks);
  const side = (key, channel) => ({
    key,
    title: comparison.side(channel).name,
    help: `In the function itself: ${comparison.measure}`,
    compare: by(row => row.self[channel]),
    cell: ({ self, lacksSelf }) => ({
      text: atLeast(lacksSelf, comparison.formatScaled(self[channel])),
      title: atLeast(lacksSelf, comparison.formatSide(channel, self[channel])),
      share: self[channel] / Math.max(whole[BEFORE], whole[AFTER]),
    }),
  });
  const bySize = by(({ self }) => Math.abs(self[AFTER] - self[BEFORE]));
  const change = {
    key: 'change',
    title: 'Change',
    help: 'From the first column to the second',
    isDefault: true,
    compare: (a, b) => rank(b) - rank(a) || bySize(a, b),
    cell: row => ({
      text: row.lacksSelf ? '?' : formatChange(row.self[BEFORE], row.self[AFTER]),
      title: rank(row) ? believed : 'Not shown to be more than noise',
      className: !rank(row) ? 'faint' : row.self[AFTER] > row.self[BEFORE] ? 'grew' : 'shrank',
    }),
  };
  return {
    rows: stacks.functions.filter(({ self }) => self[BEFORE] || self[AFTER]),
    columns: [side('before', BEFORE), side('after', AFTER), change],
    note: verdict,
    caveat: stacks.lacksMerged && LACKING,
    measure: `Self, as ${comparison.measure}.`,
    linesOf: () => [],
  };
}
