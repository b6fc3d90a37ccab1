/* The table of functions beside the graph. Only the rows in and near the window are made. */
/* global byId, element, fill, fillName, findDifferences */
/* exported FunctionTable */

const TABLE_ROW_HEIGHT = 24; // as in style.css; the marked row is higher
const SPARE_ROWS = 14; // on either side of the window

const NAME_COLUMN = {
  key: 'name',
  title: 'Function',
  compare: ({ fn: a }, { fn: b }) => Number(a.text > b.text) - Number(a.text < b.text),
};

class FunctionTable {
  constructor({ onSort, onSelect, onMerge }) {
    Object.assign(this, { onSort, onSelect, onMerge });
    this.panel = byId('functions');
    this.body = byId('rows');
    this.rows = [];
    this.made = new Map(); // elements, by the index of their row
    this.marked = { index: -1, extraHeight: 0 };
    this.panel.addEventListener('scroll', () => this.makeRows(this.panel.scrollTop));
    addEventListener('resize', () => this.makeRows(this.panel.scrollTop));
  }

  /* @listing comes from listings.js. @order is the key of a column, after a "-" to reverse it. */
  show(listing, order, matches) {
    const columns = [...listing.columns, NAME_COLUMN];
    const sorted = columns.find(({ key }) => key === order.replace(/^-/, '')) ||
      listing.columns.find(column => column.isDefault);
    const sign = order.startsWith('-') ? -1 : 1;
    this.listing = listing;
    this.rows = listing.rows.filter(row => !matches || matches.has(row.fn))
      .sort((a, b) => sign * sorted.compare(a, b));

    const hadFocus = byId('headings').contains(document.activeElement);
    fill(byId('headings'), columns.map(column => this.heading(column, column === sorted && sign)));
    if (hadFocus) this.panel.querySelector('[aria-sort] button').focus();
    byId('table-note').textContent =
      [this.rows.length ? listing.note : 'No functions.', listing.caveat].filter(Boolean).join(' ');
    byId('table-measure').textContent = listing.measure || '';
    fill(this.body, []);
    this.made.clear();
    this.marked = { fn: this.marked.fn, index: this.indexOf(this.marked.fn), extraHeight: 0 };
    this.makeRows(0);
    this.panel.scrollTop = 0;
  }

  indexOf(fn) {
    return fn ? this.rows.findIndex(row => row.fn === fn) : -1;
  }

  /* Marks the row of a function, which opens it, and scrolls to it. */
  select(fn) {
    if (fn === this.marked.fn) return;
    const before = this.made.get(this.marked.index), index = this.indexOf(fn);
    if (before) {
      before.removeAttribute('aria-selected');
      before.querySelector('.details').remove();
    }
    this.marked = { fn, index, extraHeight: 0 };
    if (this.made.has(index)) {
      this.open(this.made.get(index), fn);
      this.made.get(index).scrollIntoView({ block: 'nearest' });
    } else if (index >= 0) {
      // A screen of new rows takes as long as a zoom, so the graph is painted first.
      requestAnimationFrame(() => requestAnimationFrame(() => this.jumpToMarked()));
    }
  }

  jumpToMarked() {
    const { index } = this.marked;
    if (index < 0) return;
    this.makeRows(index * TABLE_ROW_HEIGHT - this.panel.clientHeight / 2);
    this.made.get(index).scrollIntoView({ block: 'center' });
  }

  heading(column, sign) {
    const isName = column === NAME_COLUMN;
    const onclick = () => this.onSort(sign > 0 ? `-${column.key}` : column.key);
    const cell = element('th', { className: isName ? '' : 'figure', title: column.help || '' },
      element('button', { onclick }, column.title));
    if (sign) cell.setAttribute('aria-sort', sign > 0 === isName ? 'ascending' : 'descending');
    return cell;
  }

  /* Rows that stay keep their elements, and so the focus. Blank space stands for the others. */
  makeRows(scrollTop) {
    const { made, marked, rows, body } = this;
    const count = Math.ceil(innerHeight / TABLE_ROW_HEIGHT) + 2 * SPARE_ROWS;
    const top = Math.floor(scrollTop / TABLE_ROW_HEIGHT);
    const first = Math.max(0, Math.min(top - SPARE_ROWS, rows.length - count));
    const end = Math.min(rows.length, first + count);
    if (made.has(marked.index)) {
      marked.extraHeight = Math.max(0, made.get(marked.index).offsetHeight - TABLE_ROW_HEIGHT);
    }
    for (const [index, line] of made) {
      if (index >= first && index < end) continue;
      line.remove();
      made.delete(index);
    }
    const differences = findDifferences(rows.slice(first, end).map(({ fn }) => fn.text));
    for (let index = end - 1; index >= first; index--) {
      const { text } = rows[index].fn, differsAt = differences.get(text);
      if (!made.has(index)) {
        made.set(index, body.insertBefore(this.line(rows[index]), made.get(index + 1) || null));
      }
      const name = made.get(index).querySelector('.name');
      if (name.differsAt !== differsAt) fillName(name, text, name.differsAt = differsAt);
    }
    const space = (from, to) => `${(to - from) * TABLE_ROW_HEIGHT +
      (marked.index >= from && marked.index < to ? marked.extraHeight : 0)}px`;
    body.style.setProperty('--above', space(0, first));
    body.style.setProperty('--below', space(end, rows.length));
  }

  line(row) {
    const { fn } = row;
    const line = element('tr', { tabIndex: 0, onclick: () => this.onSelect(fn) },
      ...this.listing.columns.map(column => this.figure(column.cell(row))),
      element('td', {}, element('div', { className: 'title', title: `${fn.text}\n${fn.module}` },
        element('span', { className: 'name' }),
        element('span', { className: 'faint' }, fn.module))));
    if (fn === this.marked.fn) this.open(line, fn);
    line.addEventListener('keydown', event => {
      const next = { ArrowUp: line.previousSibling, ArrowDown: line.nextSibling }[event.key];
      if (next !== undefined) (next || line).focus();
      else if (event.key === 'Enter' && event.target === line) line.click();
      else return;
      event.preventDefault();
    });
    return line;
  }

  open(line, fn) {
    const action = (text, bottomUp) =>
      element('button', { onclick: () => this.onMerge(fn, bottomUp) }, text);
    const sourceLine = ({ text, source, figure }) =>
      element('li', { title: `${source}\n${figure.title}` }, element('b', {}, figure.text), text);
    line.setAttribute('aria-selected', true);
    line.lastChild.append(
      element('div', { className: 'details', onclick: event => event.stopPropagation() },
        element('ol', { className: 'lines' }, ...this.listing.linesOf(fn).map(sourceLine)),
        element('div', { className: 'actions' },
          action('Callers', true), action('Callees', false))));
  }

  figure({ text, title, share = 0, className = '' }) {
    const cell = element('td', { className: `figure ${className}`, title }, text);
    cell.style.setProperty('--share', `${100 * share}%`);
    return cell;
  }
}
