/* The colours of frames, and the legend that explains them. */
/* global SLEEPING, PREEMPTED, BEFORE, AFTER, WIDTH */
/* exported KindPalette, ChangePalette, KIND_NAMES */

/* Hue, saturation and lightness: on a light page, then on a dark one. */
const TONES = {
  user: [[27, 94, 72], [25, 62, 38]],
  inlined: [[50, 88, 76], [50, 56, 31]],
  kernel: [[262, 72, 82], [260, 36, 47]],
  jit: [[122, 46, 71], [132, 36, 32]],
  script: [[80, 58, 68], [84, 46, 29]],
  process: [[218, 16, 84], [218, 13, 30]],
  marker: [[30, 14, 76], [30, 9, 37]],
  lost: [[0, 80, 74], [0, 56, 42]],
  sleeping: [[208, 80, 78], [211, 52, 38]],
  preempted: [[176, 50, 66], [180, 52, 28]],
  waker: [[152, 42, 80], [155, 34, 27]],
  merged: [[190, 16, 78], [190, 12, 33]],
  match: [[316, 88, 76], [316, 58, 44]],
  narrow: [[218, 14, 93], [218, 12, 20]],
  stripe: [[218, 14, 84], [218, 12, 29]],
  same: [[218, 10, 85], [218, 8, 28]],
  grew: [[3, 90, 67], [2, 68, 46]],
  shrank: [[214, 88, 66], [214, 72, 45]],
};

const KIND_NAMES = {
  user: 'User',
  inlined: 'Inlined',
  kernel: 'Kernel',
  jit: 'JIT',
  script: 'Script',
  process: 'Process',
  marker: 'Marker',
  lost: 'Lost',
  waker: 'Waker',
  merged: 'Merged frames',
};

/* Steps of hue, and of lightness. The fewer the colours, the faster they are painted. */
const SHADES = 5;

function hashOf(text) {
  const length = Math.min(text.length, 200);
  let hash = 0;
  for (let i = 0; i < length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x9e3779b1);
  return hash >>> 8;
}

function hsl(hue, saturation, lightness) {
  return `hsl(${hue}, ${saturation}%, ${lightness}%)`;
}

function toneOf(frame) {
  if (!frame) return 'process';
  return frame.inlined ? 'inlined' : frame.kind;
}

class Palette {
  constructor(stacks, dark) {
    this.stacks = stacks;
    this.dark = dark;
    this.ink = dark ? '#f4f5f7' : '#1c1a17';
    this.colours = new Map(Object.keys(TONES).map(name => [name, hsl(...this.tone(name))]));
  }

  tone(name) {
    return TONES[name][Number(this.dark)];
  }

  colour(name) {
    return this.colours.get(name);
  }

  isBlocked() {
    return false;
  }

  isRemoved() {
    return false;
  }
}

class KindPalette extends Palette {
  constructor(stacks, dark) {
    super(stacks, dark);
    this.shades = {};
    for (const name of Object.keys(TONES)) {
      const [hue, saturation, lightness] = this.tone(name);
      const offset = step => 2 * (Math.floor(step) % SHADES) - (SHADES - 1);
      this.shades[name] = Array.from({ length: SHADES ** 2 }, (_, i) =>
        hsl(hue + offset(i), saturation, lightness + offset(i / SHADES)));
    }
  }

  colourOf({ frame }) {
    return this.shade(toneOf(frame), frame);
  }

  isBlocked({ values }) {
    return values[SLEEPING] + values[PREEMPTED] > 0;
  }

  /* The colours of a blocked box from left to right, each with its share of the width. */
  parts({ frame, values }) {
    if (frame && frame.isOfWaker) return [[this.shade('waker', frame), 1]];
    const sleeping = values[SLEEPING] / values[WIDTH];
    const preempted = values[PREEMPTED] / values[WIDTH];
    return [
      [this.shade(toneOf(frame), frame), 1 - sleeping - preempted],
      [this.shade('sleeping', frame), sleeping],
      [this.shade('preempted', frame), preempted],
    ];
  }

  /* A function has its own shade, to tell it from its neighbours and find it again. */
  shade(name, frame) {
    if (!frame || !frame.isCode) return this.colour(name);
    return this.shades[name][hashOf(frame.text) % SHADES ** 2];
  }

  legend() {
    const { profile, total, whole } = this.stacks;
    const present = new Set();
    for (let node = 1; node < profile.size; node++) {
      if (total[WIDTH][node]) present.add(toneOf(profile.frameOf(node)));
    }
    return [
      ...Object.entries(KIND_NAMES).filter(([name]) => present.has(name)),
      whole[SLEEPING] && ['sleeping', 'Blocked: sleeping'],
      whole[PREEMPTED] && ['preempted', 'Blocked: preempted'],
    ].filter(Boolean).map(([name, text]) => [this.colour(name), text]);
  }
}

class ChangePalette extends Palette {
  /* A change of this share of the whole has the full colour. */
  get fullChange() {
    return 0.1 * Math.max(this.stacks.whole[BEFORE], this.stacks.whole[AFTER]);
  }

  colourOf({ values }) {
    if (this.stacks.comparison.isNoise(values)) return this.colour('same');
    const change = values[AFTER] - values[BEFORE];
    const ofWhole = Math.min(1, Math.abs(change) / this.fullChange);
    const ofItself = Math.abs(change) / Math.max(values[BEFORE], values[AFTER]);
    const strength = Math.sqrt(Math.sqrt(ofWhole) * Math.min(1, 2 * ofItself));
    const [hue, saturation, lightness] = this.tone(change > 0 ? 'grew' : 'shrank');
    const plain = this.tone('same')[2];
    return hsl(hue, saturation * Math.min(1, 1.6 * strength),
      plain + (lightness - plain) * strength);
  }

  isRemoved({ values, isPartial }) {
    return !values[AFTER] && !isPartial;
  }

  legend() {
    if (this.stacks.comparison.isOfRange) {
      return [
        [this.colour('grew'), 'More in the range'],
        [this.colour('same'), 'As in the rest, or within the noise'],
        [this.colour('shrank'), 'Less in the range; struck out if absent'],
      ];
    }
    return [
      [this.colour('grew'), 'Grew, or is new'],
      [this.colour('same'), 'Unchanged, or within the noise'],
      [this.colour('shrank'), 'Shrank; struck out if gone'],
    ];
  }
}
