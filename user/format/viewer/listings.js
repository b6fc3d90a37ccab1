/* What the table of functions says: its rows, its columns, a note above them, and a row's lines. */
/* global formatAmount, formatChange, formatShare, hottestLinesOfFunction, WIDTH, BEFORE, AFTER */
/* exported listFunctions, listChanges */

/* The largest first. */
function by(value) {
  return (a, b) => value(b) - value(a);
}

function listFunctions(stacks) {
  const whole = stacks.whole[WIDTH];
  const figure = value => ({
    text: formatShare(value, whole),
    title: formatAmount(value, stacks.metric),
    share: value / whole,
  });
  const column = (key, title, help, value) =>
    ({ key, title, help, compare: by(value), cell: row => figure(value(row)) });
  const self = column('self', 'Self', 'In the function itself, and in waits that it asked for',
    row => row.self[WIDTH]);
  const total = column('total', 'Total', 'In it and in all that it calls', row => row.total);
  return {
    rows: stacks.functions.filter(Boolean).sort(total.compare),
    columns: [{ ...self, isDefault: true }, total],
    note: '',
    linesOf: fn => hottestLinesOfFunction(stacks, fn)
      .map(line => ({ ...line, figure: figure(line.value) })),
  };
}

/* A row's rank is above 0 if its change is to be believed. */
function judgeChanges({ comparison, process }) {
  if (comparison.isOfRange) {
    return {
      rank: row => Number(comparison.judged && !comparison.isNoise(row.self)),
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
    cell: ({ self }) => ({
      text: comparison.formatScaled(self[channel]),
      title: comparison.formatSide(channel, self[channel]),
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
      text: formatChange(row.self[BEFORE], row.self[AFTER]),
      title: rank(row) ? believed : 'Not shown to be more than noise',
      className: !rank(row) ? 'faint' : row.self[AFTER] > row.self[BEFORE] ? 'grew' : 'shrank',
    }),
  };
  return {
    rows: stacks.functions.filter(({ self }) => self[BEFORE] || self[AFTER]),
    columns: [side('before', BEFORE), side('after', AFTER), change],
    note: verdict,
    measure: `Self, as ${comparison.measure}.`,
    linesOf: () => [],
  };
}
