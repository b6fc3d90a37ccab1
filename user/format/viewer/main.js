/* Wiring. Every action changes the state, and update() makes the page agree with the state. */
/* global byId, formatShare, Profile, Stacks, WIDTH, rootBox, Matches, searchTest, KindPalette */
/* global ChangePalette, Graph, FunctionTable, listFunctions, listChanges, State, bindKeys */
/* global showHeader, showSelectors, showTrail, showLegend, showEmptiness */

const NO_FRAME = -1;
const WIDE_ENOUGH_FOR_TABLE = 1100;

class Viewer {
  constructor(profile) {
    this.profile = profile;
    this.results = new Map();
    this.darkSystem = matchMedia('(prefers-color-scheme: dark)');
    this.state = new State({
      metric: 0,
      frames: profile.frameChoices[0],
      process: 0,
      bottomUp: false,
      merged: NO_FRAME,
      zoom: '', // the ids of the frames on the way, with dots between
      search: '',
      selected: NO_FRAME,
      table: innerWidth >= WIDE_ENOUGH_FOR_TABLE && profile.size > 1,
      sort: '',
      theme: '',
    }, () => this.update());
    this.graph = new Graph({ onZoom: box => this.zoom(box), onMerge: box => this.mergeBox(box) });
    this.table = new FunctionTable({
      onSort: sort => this.state.adjust({ sort }),
      onSelect: ({ id }) =>
        this.state.adjust({ selected: id === this.state.values.selected ? NO_FRAME : id }),
      onMerge: (fn, bottomUp) => this.merge(fn, bottomUp),
    });
    this.bindControls();
    bindKeys(this);
  }

  bindControls() {
    const { state } = this;
    byId('top-down').onclick = () => this.turn(false);
    byId('bottom-up').onclick = () => this.turn(true);
    byId('metric').onchange = ({ target }) => state.go({ metric: Number(target.value) });
    byId('frames').onchange = ({ target }) => state.go({ frames: target.value, zoom: '' });
    byId('process').onchange = ({ target }) =>
      state.go({ process: Number(target.value), zoom: '' });
    byId('search').oninput = ({ target }) =>
      state.adjust({ search: target.value, selected: NO_FRAME });
    byId('toggle-table').onclick = () => state.adjust({ table: !state.values.table });
    byId('toggle-theme').onclick = () => state.adjust({ theme: this.isDark ? 'light' : 'dark' });
    byId('show-help').onclick = () => byId('help').showModal();
    this.darkSystem.onchange = () => this.update();
  }

  get isDark() {
    const { theme } = this.state.values;
    return theme ? theme === 'dark' : this.darkSystem.matches;
  }

  zoom(box) {
    this.state.go({ zoom: box.path.map(({ frame }) => frame.id).join('.') });
  }

  turn(bottomUp) {
    if (bottomUp !== this.state.values.bottomUp) this.state.go({ bottomUp, zoom: '' });
  }

  merge(fn, bottomUp) {
    this.state.go({ merged: fn.id, bottomUp, zoom: '', selected: NO_FRAME });
  }

  mergeBox({ frame }) {
    if (frame) this.merge(frame.fn, this.state.values.bottomUp);
  }

  retreat() {
    const { search, selected, zoom } = this.state.values;
    if (search || selected !== NO_FRAME) this.state.adjust({ search: '', selected: NO_FRAME });
    else this.state.go(zoom ? { zoom: '' } : { merged: NO_FRAME });
  }

  /* Runs @compute only if its inputs are not those of the last time. */
  cached(name, inputs, compute) {
    const last = this.results.get(name);
    if (last && inputs.every((input, i) => input === last.inputs[i])) return last.result;
    const result = compute();
    this.results.set(name, { inputs, result });
    return result;
  }

  functionOf(id) {
    return this.profile.frames[id] ? this.profile.frames[id].fn : null;
  }

  update() {
    const { profile, isDark } = this;
    const { metric, frames, process, bottomUp, merged, zoom, search, selected } = this.state.values;
    const choice = metric < (profile.comparison ? 3 : profile.metricCount) ? metric : 0;
    const column = choice + Math.max(0, profile.frameChoices.indexOf(frames)) * profile.metricCount;
    const selectedFn = this.functionOf(selected);

    const stacks = this.cached('stacks', [column, process], () =>
      new Stacks(profile, column, process));
    const root = this.cached('root', [stacks, bottomUp, merged], () =>
      rootBox(stacks, bottomUp, this.functionOf(merged)));
    const found = this.cached('found', [stacks, search], () =>
      search ? new Matches(stacks, searchTest(profile.frames, search)) : null);
    const matches = this.cached('matches', [stacks, found, selectedFn], () =>
      selectedFn ? new Matches(stacks, frame => frame.fn === selectedFn) : found);
    const palette = this.cached('palette', [stacks, isDark], () =>
      new (profile.comparison ? ChangePalette : KindPalette)(stacks, isDark));
    this.zoomed = root.follow(zoom ? zoom.split('.').map(Number) : []);

    this.cached('header', [stacks], () => {
      showHeader(stacks);
      showSelectors(stacks, choice);
    });
    this.cached('legend', [palette, !matches], () => showLegend(palette, Boolean(matches)));
    this.showControls(stacks, matches);
    this.showTable(stacks, found, selectedFn);
    showTrail(root, this.zoomed, bottomUp, {
      onReset: () => this.state.go({ merged: NO_FRAME, zoom: '' }),
      onZoom: box => this.zoom(box),
    });
    showEmptiness(root);
    this.graph.show(this.zoomed, palette, matches);
  }

  showControls(stacks, matches) {
    const { bottomUp, table, search } = this.state.values;
    document.documentElement.dataset.theme = this.isDark ? 'dark' : 'light';
    byId('top-down').setAttribute('aria-pressed', !bottomUp);
    byId('bottom-up').setAttribute('aria-pressed', bottomUp);
    byId('toggle-table').setAttribute('aria-pressed', table);
    if (byId('search').value !== search) byId('search').value = search;
    byId('matched').value = matches
      ? `${formatShare(matches.width, stacks.whole[WIDTH])} matched` : '';
  }

  showTable(stacks, found, selectedFn) {
    const { table, sort } = this.state.values;
    byId('functions').hidden = !table;
    if (!table) return;
    const listing = this.cached('listing', [stacks], () =>
      this.profile.comparison ? listChanges(stacks) : listFunctions(stacks));
    this.cached('table', [listing, sort, found], () => this.table.show(listing, sort, found));
    const zoomedFn = this.zoomed.frame && this.zoomed.frame.fn;
    this.table.select(selectedFn || zoomedFn);
  }
}

new Viewer(new Profile(JSON.parse(byId('data').textContent))).update();
