/* Draws cells on the canvas, which is as large as the window on the graph and no larger. */
/* global findDifferences, shortenName, marksOf, isCrowd, nameOfNarrow, MARK_WIDTH */
/* exported Painter, ROW_HEIGHT */

const ROW_HEIGHT = 20;
const FOOTING = 3;
const LABEL_MARGIN = 4;
const NARROWEST_LABEL = 34;
const STRIPE_PITCH = 3;

class Painter {
  constructor(canvas) {
    this.canvas = canvas;
    this.context = canvas.getContext('2d');
    this.letterWidths = new Map();
  }

  begin(width, height, palette, matches) {
    const { canvas, context } = this;
    Object.assign(this, { width, palette, matches, ratio: devicePixelRatio, labels: [] });
    this.faded = new Map();
    this.solid = this.layer = new Map();
    const size = { width: Math.round(width * this.ratio), height: Math.round(height * this.ratio) };
    // Any assignment of a size gives the canvas new memory, which is slower than clearing it.
    if (canvas.width !== size.width || canvas.height !== size.height) Object.assign(canvas, size);
    canvas.style.height = `${height}px`;
    context.font = '12px system-ui, sans-serif';
    context.textBaseline = 'middle';
    context.setTransform(this.ratio, 0, 0, this.ratio, 0, 0);
    context.clearRect(0, 0, width + 1, height + 1);
  }

  /* Edges fall on the screen's pixels, or they would blur. */
  rectangle(colour, x, y, width, height = ROW_HEIGHT - 1) {
    const { layer, ratio } = this;
    const left = Math.round(x * ratio), right = Math.round((x + width) * ratio);
    if (!layer.has(colour)) layer.set(colour, []);
    layer.get(colour).push(left / ratio, Math.round(y * ratio) / ratio,
      Math.max(right - left, 1) / ratio, Math.round(height * ratio) / ratio);
  }

  cell(cell, y, isAboveZoom) {
    const { box, narrow, x, width } = cell;
    const inner = width > 3 ? width - 1 : width;
    if (narrow) {
      this.narrowBoxes(cell, y, inner);
      return;
    }
    const { palette, matches } = this;
    const isMatch = matches && box.isMatch(matches);
    const isFaded = !isMatch && (isAboveZoom || matches);
    this.layer = isFaded ? this.faded : this.solid;
    if (isMatch) this.rectangle(palette.colour('match'), x, y, inner);
    else if (palette.isBlocked(box)) this.blockedBox(box, x, y, inner);
    else this.rectangle(palette.colourOf(box), x, y, inner);
    this.layer = this.solid;
    if (width < NARROWEST_LABEL) return;
    const text = box.frame ? box.frame.text : 'all';
    this.labels.push({ text, x, y, width: inner, isFaded, isRemoved: palette.isRemoved(box) });
  }

  /* A change of colour costs more than a rectangle, so each colour is painted at once. */
  end() {
    const { context, palette, solid } = this;
    const match = palette.colour('match'), marks = solid.get(match) || [];
    solid.delete(match);
    this.paint(this.faded, 0.4);
    this.paint(solid.set(match, marks), 1);
    context.fillStyle = palette.ink;
    const differences = findDifferences(this.labels.map(({ text }) => text));
    for (const label of this.labels) this.label(label, differences.get(label.text));
  }

  paint(layer, opacity) {
    const { context } = this;
    context.globalAlpha = opacity;
    for (const [colour, edges] of layer) {
      context.fillStyle = colour;
      for (let i = 0; i < edges.length; i += 4) {
        context.fillRect(edges[i], edges[i + 1], edges[i + 2], edges[i + 3]);
      }
    }
  }

  /* Blocked time takes its share of the box, all but a footing that still tells the kind. */
  blockedBox(box, x, y, width) {
    const height = ROW_HEIGHT - 1 - FOOTING;
    let left = x;
    for (const [colour, share] of this.palette.parts(box)) {
      const part = width * share;
      if (part > 0.1) this.rectangle(colour, left, y, part, height);
      left += part;
    }
    this.rectangle(this.palette.colourOf(box), x, y + height, width, FOOTING);
  }

  /* Stripes tell a crowd from one wide box. A match is marked even where it is too narrow. */
  narrowBoxes(cell, y, width) {
    const { palette, matches } = this, { x } = cell;
    this.layer = this.solid;
    if (width >= 0.5) this.rectangle(palette.colour('narrow'), x, y, width);
    if (isCrowd(cell)) {
      for (let left = x; left < x + width - 1; left += STRIPE_PITCH) {
        this.rectangle(palette.colour('stripe'), left, y, 1);
      }
      this.labels.push({ text: nameOfNarrow(cell.narrow), x, y, width, isFaded: true });
    }
    for (const mark of marksOf(cell, matches)) {
      const left = Math.min(mark.x, this.width - MARK_WIDTH);
      this.rectangle(palette.colour('match'), left, y, MARK_WIDTH);
    }
  }

  label({ text, x, y, width, isFaded, isRemoved }, differsAt) {
    const { context } = this;
    const left = x + LABEL_MARGIN, middle = y + ROW_HEIGHT / 2;
    const shown = shortenName(text, differsAt, width - 2 * LABEL_MARGIN, letter =>
      this.widthOf(letter));
    context.globalAlpha = isFaded ? 0.7 : 1;
    context.fillText(shown, left, middle);
    if (isRemoved) context.fillRect(left, middle - 1, context.measureText(shown).width, 1);
  }

  /* Measuring is slow, and the sum of the letters is near enough to the width of a text. */
  widthOf(letter) {
    const { context, letterWidths } = this;
    if (!letterWidths.has(letter)) letterWidths.set(letter, context.measureText(letter).width);
    return letterWidths.get(letter);
  }
}
