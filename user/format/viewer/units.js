/* Numbers and times as people read them. */
/* exported formatAmount, formatShare, formatChange, formatDuration, formatCount, formatNumber */
/* exported rateScale, rateUnit, localTime, formatZone, formatTime */

const NANOSECONDS_IN = new Map([
  ['nanoseconds', 1], ['microseconds', 1e3], ['milliseconds', 1e6], ['seconds', 1e9],
]);
const TIME_STEPS = [[3600e9, 'h'], [60e9, 'min'], [1e9, 's'], [1e6, 'ms'], [1e3, 'µs'], [1, 'ns']];
const BYTE_STEPS = [[2 ** 40, 'TiB'], [2 ** 30, 'GiB'], [2 ** 20, 'MiB'], [1024, 'KiB'], [1, 'B']];
const NUMBER_STEPS = [[1e12, 'T'], [1e9, 'G'], [1e6, 'M']];

function formatCount(value) {
  // Beyond this the last digits are not known, so they are not shown.
  if (value > Number.MAX_SAFE_INTEGER) return value.toPrecision(6);
  return value.toFixed(0).replace(/\B(?=(\d{3})+$)/g, ',');
}

/* To about three digits. */
function formatNumber(value) {
  if (value >= 1e6) return formatInSteps(value, NUMBER_STEPS);
  if (value >= 100 || Number.isInteger(value)) return formatCount(value);
  if (value >= 0.09995) return value.toPrecision(3);
  return value < 1e-4 ? '<0.0001' : value.toFixed(4);
}

function formatInSteps(value, steps) {
  const [size, suffix] = steps.find(([step]) => value >= step) || steps[steps.length - 1];
  const scaled = value / size;
  return `${scaled < 100 ? Number(scaled.toPrecision(3)) : formatCount(scaled)} ${suffix}`;
}

function formatDuration(nanoseconds) {
  return nanoseconds ? formatInSteps(nanoseconds, TIME_STEPS) : '0 s';
}

function formatAmount(value, { unit, periodNs }) {
  if (NANOSECONDS_IN.has(unit)) return formatDuration(value * NANOSECONDS_IN.get(unit));
  if (unit === 'bytes') return formatInSteps(value, BYTE_STEPS);
  const noun = value === 1 ? unit.replace(/^(sample|event)s$/, '$1') : unit;
  const count = unit === 'count' ? formatCount(value) : `${formatCount(value)} ${noun}`;
  return periodNs && value ? `${count} (${formatDuration(value * periodNs)} of CPU)` : count;
}

function formatShare(part, whole) {
  if (!part || !whole) return '0%';
  const percent = 100 * part / whole;
  return percent < 0.01 ? '<0.01%' : `${percent.toFixed(percent < 0.995 ? 2 : 1)}%`;
}

function formatChange(before, after) {
  if (!before || !after) return before ? 'gone' : 'new';
  if (after >= 10 * before) return `×${formatCount(after / before)}`;
  const percent = Math.round(100 * (after / before - 1));
  return percent ? `${percent > 0 ? '+' : '−'}${Math.abs(percent)}%` : '0%';
}

/* A metric's value times this, over the nanoseconds that it took, is a rate in rateUnit(). */
function rateScale({ unit, periodNs }) {
  return NANOSECONDS_IN.get(unit) || periodNs || 1e9;
}

function rateUnit({ unit, periodNs }) {
  if (NANOSECONDS_IN.has(unit)) return { short: 's/s', long: 'seconds in each second' };
  if (periodNs) return { short: 'CPUs', long: 'CPUs kept busy' };
  return { short: `${unit}/s`, long: `${unit} in each second` };
}

/* "2026-12-25T14:30:00.000", in the reader's zone. */
function localTime(milliseconds) {
  const ahead = -new Date(milliseconds).getTimezoneOffset() * 60e3;
  return new Date(milliseconds + ahead).toISOString().slice(0, -1);
}

/* "+0100" */
function formatZone(milliseconds) {
  return /GMT(\S*)/.exec(new Date(milliseconds).toString())[1];
}

function formatTime(milliseconds, withFraction = false) {
  const text = localTime(milliseconds).slice(0, withFraction ? 23 : 19).replace('T', ' ');
  return `${text} UTC${formatZone(milliseconds).replace('+0000', '')}`;
}
