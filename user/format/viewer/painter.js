/* Draws cells on the canvas, which is as large as the window on the graph and no larger. */
/* exported Painter, ROW_HEIGHT */

const ROW_HEIGHT = 20;
const FOOTING = 3;
const LABEL_MARGIN = 4;
const NARROWEST_LABEL = 34;

class Painter {
  constructor(canvas) {
    this.canvas = canvas;
    this.context = canvas.getContext('2d');
    this.letterWidths = new Map();
  }

  begin(width, height, palette, matches) {
    const { canvas, context } = this;
    Object.assign(this, { palette, matches, ratio: devicePixelRatio, labels: [] });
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

  cell({ box, narrow, x, width }, y, isAboveZoom) {
    const inner = width > 3 ? width - 1 : width;
    if (narrow) {
      this.narrowBoxes(narrow, x, y, inner);
      return;
    }
    const { palette, matches } = this;
    const isMatch = matches && matches.has(box.frame);
    const isFaded = !isMatch && (isAboveZoom || matches);
    this.layer = isFaded ? this.faded : this.solid;
    if (isMatch) this.rectangle(palette.colour('match'), x, y, inner);
    else if (palette.isBlocked(box)) this.blockedBox(box, x, y, inner);
    else this.rectangle(palette.colourOf(box), x, y, inner);
    this.layer = this.solid;
    if (width >= NARROWEST_LABEL) this.labels.push({ box, x, y, width: inner, isFaded });
  }

  /* A change of colour costs more than a rectangle, so each colour is painted at once. */
  end() {
    const { context, palette, solid } = this;
    const match = palette.colour('match'), marks = solid.get(match) || [];
    solid.delete(match);
    this.paint(this.faded, 0.4);
    this.paint(solid.set(match, marks), 1);
    context.fillStyle = palette.ink;
    for (const { box, x, y, width, isFaded } of this.labels) {
      context.globalAlpha = isFaded ? 0.7 : 1;
      this.label(box, x + LABEL_MARGIN, y, width - 2 * LABEL_MARGIN);
    }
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
      if (share > 1e-9) this.rectangle(colour, left, y, width * share, height);
      left += width * share;
    }
    this.rectangle(this.palette.colourOf(box), x, y + height, width, FOOTING);
  }

  /* A match is marked even where it is too narrow to draw. */
  narrowBoxes(boxes, x, y, width) {
    const { palette, matches } = this;
    if (width >= 0.5) this.rectangle(palette.colour('narrow'), x, y, width);
    if (!matches) return;
    const scale = width / boxes.reduce((sum, box) => sum + box.width, 0);
    let left = x, markedUntil = -1;
    for (const box of boxes) {
      if (left >= markedUntil && box.leadsTo(matches)) {
        this.rectangle(palette.colour('match'), left, y, 1);
        markedUntil = left + 1;
      }
      left += box.width * scale;
    }
  }

  label(box, x, y, room) {
    const { context, palette } = this;
    const text = this.shorten(box.frame ? box.frame.text : 'all', room);
    context.fillText(text, x, y + ROW_HEIGHT / 2);
    if (palette.isRemoved(box)) {
      context.fillRect(x, y + ROW_HEIGHT / 2 - 1, context.measureText(text).width, 1);
    }
  }

  shorten(text, room) {
    let used = 0, length = 0, cutAt = 0;
    for (const letter of text) {
      used += this.widthOf(letter);
      if (used > room) return cutAt ? `${text.slice(0, cutAt)}…` : '';
      length += letter.length;
      if (used + this.widthOf('…') <= room) cutAt = length;
    }
    return text;
  }

  /* Measuring is slow, and the sum of the letters is near enough to the width of a text. */
  widthOf(letter) {
    const { context, letterWidths } = this;
    if (!letterWidths.has(letter)) letterWidths.set(letter, context.measureText(letter).width);
    return letterWidths.get(letter);
  }
}
