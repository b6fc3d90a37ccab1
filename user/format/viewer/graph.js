/* The flame graph on the page: its size, its scrolling, and the frame that is pointed at. */
/* global byId, element, fill, layOut, Painter, ROW_HEIGHT, hideTooltip, showTooltip */
/* exported Graph */

const NARROWEST_OUTLINE = 5;

class Graph {
  constructor({ onZoom, onMerge }) {
    this.scroller = byId('graph');
    this.extent = byId('extent');
    this.canvas = byId('canvas');
    this.painter = new Painter(this.canvas);
    this.rows = [];
    this.current = null; // the cell that the mouse or the keys are on
    this.mouse = null; // its last event, unless keys were used since

    this.canvas.addEventListener('mousemove', event => this.hover(event));
    this.canvas.addEventListener('mouseleave', () => this.mouse && this.hover(null));
    this.canvas.addEventListener('click', event => {
      const cell = this.cellAt(event);
      if (cell) onZoom(cell.box || cell.narrow[0]);
    });
    this.canvas.addEventListener('contextmenu', event => {
      const cell = this.cellAt(event);
      if (!cell || !cell.box) return;
      event.preventDefault();
      onMerge(cell.box);
    });
    this.scroller.addEventListener('scroll', () => {
      if (this.mouse) this.hover(this.mouse);
      this.draw();
    });
    new ResizeObserver(() => {
      const { extent, scroller, width, height } = this;
      if (extent.clientWidth !== width || scroller.clientHeight !== height) this.arrange();
    }).observe(this.scroller);
  }

  get currentBox() {
    return this.current && this.current.box;
  }

  show(zoomed, palette, matches) {
    const hasMoved = zoomed !== this.zoomed;
    const keyboardBox = !this.mouse && this.currentBox;
    Object.assign(this, { zoomed, palette, matches });
    this.arrange();
    if (hasMoved) this.reveal(zoomed.depth, this.scroller.clientHeight / 2);
    if (keyboardBox) this.moveTo(this.cellOf(keyboardBox));
  }

  arrange() {
    if (!this.zoomed) return;
    this.width = this.extent.clientWidth;
    this.height = this.scroller.clientHeight;
    this.rows = this.zoomed.width && this.width ? layOut(this.zoomed, this.width) : [];
    this.extent.style.height = `${(this.rows.length + 1) * ROW_HEIGHT}px`;
    this.pointAt(null);
    hideTooltip();
    this.draw();
  }

  draw() {
    const { painter, rows } = this;
    const { clientHeight, scrollTop } = this.scroller;
    const end = Math.min(rows.length, Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT));
    painter.begin(this.width, clientHeight, this.palette, this.matches);
    for (let depth = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT)); depth < end; depth++) {
      const y = depth * ROW_HEIGHT - scrollTop;
      for (const cell of rows[depth]) painter.cell(cell, y, depth < this.zoomed.depth);
    }
    painter.end();
  }

  /* Outlines @current and the other calls of its function. They are elements, to spare a draw. */
  pointAt(current) {
    const functionOf = cell => cell && cell.box && cell.box.frame && cell.box.frame.fn;
    const fn = functionOf(current);
    const outlines = [];
    this.current = current;
    this.rows.forEach((row, depth) => {
      for (const cell of current ? row : []) {
        const isOtherCall = fn && cell.width >= NARROWEST_OUTLINE && functionOf(cell) === fn;
        if (cell !== current && !isOtherCall) continue;
        const outline = element('div', { className: cell === current ? 'current' : '' });
        Object.assign(outline.style, {
          left: `${Math.round(cell.x)}px`,
          top: `${depth * ROW_HEIGHT}px`,
          width: `${Math.round(cell.width) - 1}px`,
          height: `${ROW_HEIGHT - 1}px`,
        });
        outlines.push(outline);
      }
    });
    fill(byId('outlines'), outlines);
  }

  cellAt({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    const row = this.rows[Math.floor((clientY - top + this.scroller.scrollTop) / ROW_HEIGHT)];
    const x = clientX - left;
    return row && row.find(cell => x >= cell.x && x < cell.x + cell.width) || null;
  }

  cellOf(box) {
    return (this.rows[box.depth] || []).find(cell => cell.box === box);
  }

  hover(event) {
    const cell = event && this.cellAt(event);
    this.mouse = event;
    this.canvas.style.cursor = cell ? 'pointer' : '';
    if (cell) showTooltip(cell, this.zoomed, event.clientX, event.clientY);
    else hideTooltip();
    if (cell !== this.current) this.pointAt(cell);
  }

  /* Scrolls a row into view, with @room below it. */
  reveal(depth, room) {
    const { scroller } = this;
    const top = depth * ROW_HEIGHT;
    const least = top + ROW_HEIGHT + room - scroller.clientHeight;
    const before = scroller.scrollTop;
    scroller.scrollTop = Math.min(Math.max(before, least), Math.max(0, top - 2 * ROW_HEIGHT));
    if (scroller.scrollTop !== before) this.draw();
  }

  moveTo(cell) {
    if (!cell) return;
    this.mouse = null;
    this.pointAt(cell);
    this.reveal(cell.box.depth, ROW_HEIGHT);
    const { left, top } = this.canvas.getBoundingClientRect();
    showTooltip(cell, this.zoomed, left + cell.x,
      top + (cell.box.depth + 0.5) * ROW_HEIGHT - this.scroller.scrollTop);
  }

  /* The first key starts at the zoomed box. */
  step(across, down) {
    const box = this.currentBox;
    if (!box) {
      this.moveTo(this.cellOf(this.zoomed));
    } else if (down) {
      const next = down > 0 ? box.children[0] : box.parent;
      const isBesideZoom = down > 0 && box.depth < this.zoomed.depth;
      this.moveTo(isBesideZoom ? this.rows[box.depth + 1][0] : next && this.cellOf(next));
    } else {
      const row = this.rows[box.depth].filter(cell => cell.box);
      this.moveTo(row[row.indexOf(this.current) + across]);
    }
  }

  /* The widest match comes first. */
  stepToMatch(direction) {
    if (!this.matches) return;
    const cells = this.rows.flat().filter(cell => cell.box && this.matches.has(cell.box.frame))
      .sort((a, b) => b.width - a.width);
    const at = cells.indexOf(this.current);
    this.moveTo(cells[at < 0 ? 0 : (at + direction + cells.length) % cells.length]);
  }
}
