/* The flame graph on the page: its size, its scrolling, and the frame that is pointed at. */
/* global byId, element, fill, layOut, Painter, ROW_HEIGHT, hideTooltip, showTooltip */
/* global describeCell, marksOf, memberAt, isCrowd, MARK_WIDTH */
/* exported Graph */

const NARROWEST_OUTLINE = 5;
const REACH_OF_MARK = 3; // pixels from its middle

class Graph {
  /* @onMark gets a box that is too narrow to draw, and leads to a match. */
  constructor({ onZoom, onMerge, onMark }) {
    this.onZoom = onZoom;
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
      const { cell, member, isMark } = this.targetOf(event);
      if (isMark) onMark(member);
      else if (cell) onZoom(cell.box || member);
    });
    this.canvas.addEventListener('contextmenu', event => {
      const { cell } = this.targetOf(event);
      if (!cell || !cell.box) return;
      event.preventDefault();
      onMerge(cell.box);
    });
    this.scroller.addEventListener('scroll', () => {
      if (this.mouse) this.hover(this.mouse);
      this.draw();
    });
    new ResizeObserver(() => {
      const { extent, scroller, width, height, zoomed } = this;
      const isAsBefore = extent.clientWidth === width && scroller.clientHeight === height;
      if (zoomed && !isAsBefore) this.show(zoomed, this.palette, this.matches);
    }).observe(this.scroller);
    this.followDensity();
  }

  /* A window that moves to another screen keeps its size, and yet needs other pixels. */
  followDensity() {
    matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener('change', () => {
      this.followDensity();
      this.draw();
    }, { once: true });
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
    if (keyboardBox) this.moveToBox(keyboardBox);
  }

  arrange() {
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

  /* The `cell` at a point, and which `member` if it is of narrow boxes. Marks are hard to hit. */
  targetOf({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    const row = this.rows[Math.floor((clientY - top + this.scroller.scrollTop) / ROW_HEIGHT)] || [];
    const x = clientX - left;
    const isNear = (cell, reach) => x >= cell.x - reach && x < cell.x + cell.width + reach;
    const distance = mark => Math.abs(mark.x + MARK_WIDTH / 2 - x);
    const [mark] = row.filter(cell => isNear(cell, REACH_OF_MARK + MARK_WIDTH))
      .flatMap(cell => marksOf(cell, this.matches).map(each => ({ ...each, cell })))
      .sort((a, b) => distance(a) - distance(b));
    if (mark && distance(mark) <= REACH_OF_MARK) {
      return { cell: mark.cell, member: mark.box, isMark: true };
    }
    const cell = row.find(each => isNear(each, 0)) || null;
    return { cell, member: cell && cell.narrow && memberAt(cell, x) };
  }

  hover(event) {
    const { cell, member } = event ? this.targetOf(event) : { cell: null };
    const isNew = cell !== this.current;
    this.mouse = event;
    this.canvas.style.cursor = cell ? 'pointer' : '';
    if (cell) {
      const isDescribed = !isNew && !member && !byId('tooltip').hidden;
      showTooltip(!isDescribed && describeCell(cell, this.zoomed, member),
        event.clientX, event.clientY);
    } else {
      hideTooltip();
    }
    if (isNew) this.pointAt(cell);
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
    this.reveal(cell.depth, ROW_HEIGHT);
    const { left, top } = this.canvas.getBoundingClientRect();
    showTooltip(describeCell(cell, this.zoomed), left + cell.x,
      top + (cell.depth + 0.5) * ROW_HEIGHT - this.scroller.scrollTop);
  }

  moveToBox(box) {
    this.moveTo((this.rows[box.depth] || []).find(cell => cell.box === box));
  }

  /* The first key starts at the zoomed box. */
  step(across, down) {
    const { current } = this;
    const stopsIn = depth => (this.rows[depth] || [])
      .filter(cell => cell.box || isCrowd(cell) || cell === current);
    if (!current) {
      this.moveToBox(this.zoomed);
    } else if (down) {
      this.moveTo(down < 0 ? current.above
        : stopsIn(current.depth + 1).find(cell => cell.above === current));
    } else {
      const row = stopsIn(current.depth);
      this.moveTo(row[row.indexOf(current) + across]);
    }
  }

  zoomToCurrent() {
    const box = this.current && (this.current.box || this.current.narrow[0]);
    if (!box) return;
    this.onZoom(box);
    if (!this.mouse) this.moveToBox(box);
  }
}
