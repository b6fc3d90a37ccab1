/* Draws cells on the canvas, which is as large as the window on the graph and no larger. */
/* exported Painter, ROW_HEIGHT */

const ROW_HEIGHT = 20;
const FOOTING = 3;
const LABEL_MARGIN = 4;
const NARROWEST_LABEL = 34;
const NARROWEST_LETTER = 2;

class Painter {
  constructor(canvas) {
    this.canvas = canvas;
    this.context = canvas.getContext('2d');
  }

  begin(width, height, palette, matches) {
    const { canvas, context } = this;
    Object.assign(this, { palette, matches, ratio: devicePixelRatio });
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
    const snap = at => Math.round(at * this.ratio) / this.ratio;
    this.context.fillStyle = colour;
    this.context.fillRect(snap(x), snap(y), Math.max(snap(x + width) - snap(x), 1 / this.ratio),
      height);
  }

  cell({ box, narrow, x, width }, y, isAboveZoom) {
    const { context, palette, matches } = this;
    const inner = width > 3 ? width - 1 : width;
    context.globalAlpha = 1;
    if (narrow) {
      this.narrowBoxes(narrow, x, y, inner);
      return;
    }
    const isMatch = matches && matches.has(box.frame);
    const isFaded = !isMatch && (isAboveZoom || matches);
    if (isFaded) context.globalAlpha = 0.4;
    let left = x;
    for (const [colour, share] of isMatch ? [[palette.colour('match'), 1]] : palette.parts(box)) {
      if (share > 1e-9) this.rectangle(colour, left, y, inner * share);
      left += inner * share;
    }
    const footing = !isMatch && palette.footing(box);
    if (footing) this.rectangle(footing, x, y + ROW_HEIGHT - 1 - FOOTING, inner, FOOTING);
    if (isFaded) context.globalAlpha = 0.7;
    if (width >= NARROWEST_LABEL) this.label(box, x + LABEL_MARGIN, y, inner - 2 * LABEL_MARGIN);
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
    context.fillStyle = palette.ink;
    context.fillText(text, x, y + ROW_HEIGHT / 2);
    if (palette.isRemoved(box)) {
      context.fillRect(x, y + ROW_HEIGHT / 2 - 1, context.measureText(text).width, 1);
    }
  }

  shorten(text, room) {
    const fits = candidate => this.context.measureText(candidate).width <= room;
    const cut = length => `${text.slice(0, length).replace(/[\ud800-\udbff]$/, '')}…`;
    let low = 0, high = Math.min(text.length, Math.floor(room / NARROWEST_LETTER));
    if (high === text.length && fits(text)) return text;
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (fits(cut(middle))) low = middle;
      else high = middle - 1;
    }
    return low ? cut(low) : '';
  }
}
