/* The table of functions beside the graph. Rows are made as the reader scrolls to them. */
/* global byId, element, fill */
/* exported FunctionTable */

const LOWEST_ROW = 16; // pixels; rows are higher, so a batch more than fills the screen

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
    this.panel.addEventListener('scroll', () => {
      const { scrollTop, clientHeight, scrollHeight } = this.panel;
      if (scrollTop + 2 * clientHeight > scrollHeight) this.addRows();
    });
  }

  /* @listing comes from listings.js. @order is the key of a column, after a "-" to reverse it. */
  show(listing, order, matches) {
    const columns = [...listing.columns, NAME_COLUMN];
    const sorted = columns.find(({ key }) => key === order.replace(/^-/, '')) ||
      listing.columns.find(column => column.isDefault);
    const sign = order.startsWith('-') ? -1 : 1;
    this.columns = listing.columns;
    this.rows = listing.rows.filter(row => !matches || matches.has(row.fn))
      .sort((a, b) => sign * sorted.compare(a, b));

    const hadFocus = byId('headings').contains(document.activeElement);
    fill(byId('headings'), columns.map(column => this.heading(column, column === sorted && sign)));
    if (hadFocus) this.panel.querySelector('[aria-sort] button').focus();
    byId('table-note').textContent = this.rows.length ? listing.note : 'No functions.';
    fill(this.body, []);
    this.panel.scrollTop = 0;
    this.addRows();
  }

  /* Marks the row of a function, and scrolls to it if it has been made. */
  select(fn) {
    if (fn === this.selected) return;
    this.selected = fn;
    [...this.body.children].forEach((line, i) => {
      if (this.rows[i].fn !== fn) {
        line.removeAttribute('aria-selected');
      } else {
        line.setAttribute('aria-selected', true);
        line.scrollIntoView({ block: 'nearest' });
      }
    });
  }

  heading(column, sign) {
    const isName = column === NAME_COLUMN;
    const onclick = () => this.onSort(sign > 0 ? `-${column.key}` : column.key);
    const cell = element('th', { className: isName ? '' : 'figure', title: column.help || '' },
      element('button', { onclick }, column.title));
    if (sign) cell.setAttribute('aria-sort', sign > 0 === isName ? 'ascending' : 'descending');
    return cell;
  }

  addRows() {
    const shown = this.body.children.length;
    const count = Math.ceil(Math.max(screen.height, innerHeight) / LOWEST_ROW);
    this.body.append(...this.rows.slice(shown, shown + count).map(row => this.line(row)));
  }

  line(row) {
    const { fn } = row;
    const action = (text, bottomUp) => element('button', {
      onclick: event => {
        event.stopPropagation();
        this.onMerge(fn, bottomUp);
      },
    }, text);
    const line = element('tr', { tabIndex: 0, onclick: () => this.onSelect(fn) },
      ...this.columns.map(column => this.figure(column.cell(row))),
      element('td', { title: `${fn.text}\n${fn.module}` },
        element('span', { className: 'name' }, fn.text),
        element('span', { className: 'faint' }, fn.module),
        element('span', { className: 'actions' },
          action('Callers', true), action('Callees', false))));
    if (fn === this.selected) line.setAttribute('aria-selected', true);
    line.addEventListener('keydown', event => {
      const next = { ArrowUp: line.previousSibling, ArrowDown: line.nextSibling }[event.key];
      if (next) next.focus();
      else if (event.key === 'Enter' && event.target === line) line.click();
      else return;
      event.preventDefault();
    });
    return line;
  }

  figure({ text, title, share = 0, className = '' }) {
    const cell = element('td', { className: `figure ${className}`, title }, text);
    cell.style.setProperty('--share', `${100 * share}%`);
    return cell;
  }
}
