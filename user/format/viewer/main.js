/* Wiring. Every action changes the state, and update() makes the page agree with the state. */
/* global byId, Profile, Stacks, SIDE_WEIGHTS, compareRuns, compareRange, rootBox, Matches */
/* global readQuery, Tour, KindPalette, ChangePalette, Graph, FunctionTable, listFunctions */
/* global listChanges, bindDivider, showPanelWidth, Timeline, Chart, Strip, State, bindKeys */
/* global showHeader, showSelectors, showMatched, showPosition, showTrail, showLegend */
/* global showEmptiness, nameOfMatch */

const NO_FRAME = -1;
const WIDE_ENOUGH_FOR_TABLE = 1100;

class Viewer {
  constructor(profile) {
    this.profile = profile;
    this.results = new Map();
    this.darkSystem = matchMedia('(prefers-color-scheme: dark)');
    this.state = new State({
      metric: 0, // in a comparison of runs, the index of SIDE_WEIGHTS
      frames: profile.frameChoices[0],
      process: 0,
      range: '',
      versus: false, // the range is compared with the rest
      bottomUp: false,
      merged: NO_FRAME,
      zoom: '', // the ids of the frames on the way, with dots between
      search: '',
      selected: NO_FRAME,
    }, {
      table: innerWidth >= WIDE_ENOUGH_FOR_TABLE && profile.size > 1,
      panel: 0,
      sort: '',
      theme: '',
    }, () => this.update());
    this.graph = new Graph({
      onZoom: box => this.zoom(box),
      onMerge: box => this.mergeBox(box),
      onMark: box => this.stepToMatch(1, box),
    });
    this.table = new FunctionTable({
      onSort: sort => this.state.adjust({ sort }),
      onSelect: ({ id }) =>
        this.state.adjust({ selected: id === this.state.values.selected ? NO_FRAME : id }),
      onMerge: (fn, bottomUp) => this.merge(fn, bottomUp),
    });
    this.strip = profile.timeline && new Strip(profile.timeline, (range, isNew) =>
      this.state[isNew ? 'go' : 'adjust']({ range: Timeline.writeRange(range) }));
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
    byId('search').oninput = ({ target }) => this.search(target.value);
    byId('previous-match').onclick = () => this.stepToMatch(-1);
    byId('next-match').onclick = () => this.stepToMatch(1);
    byId('versus').onclick = () => state.go({ versus: !state.values.versus });
    byId('whole-run').onclick = () => state.go({ range: '', versus: false });
    byId('toggle-table').onclick = () => state.adjust({ table: !state.values.table });
    byId('toggle-theme').onclick = () => state.adjust({ theme: this.isDark ? 'light' : 'dark' });
    byId('show-help').onclick = () => byId('help').showModal();
    bindDivider(panel => state.adjust({ panel }));
    this.darkSystem.onchange = () => this.update();
  }

  get isDark() {
    const { theme } = this.state.values;
    return theme ? theme === 'dark' : this.darkSystem.matches;
  }

  zoom(box) {
    this.state.go({ zoom: box.address });
  }

  turn(bottomUp) {
    if (bottomUp !== this.state.values.bottomUp) this.state.go({ bottomUp, zoom: '' });
  }

  merge(fn, bottomUp) {
    this.state.go({ merged: fn.id, bottomUp, zoom: '', selected: NO_FRAME });
  }

  mergeBox({ frame }) {
    if (frame && frame.fn) this.merge(frame.fn, this.state.values.bottomUp);
  }

  search(search) {
    this.state.adjust({ search, selected: NO_FRAME });
  }

  /* With @first, a new tour begins in that box. However far it zooms, one Back leads home. */
  stepToMatch(direction, first) {
    const { root, matches, zoomed, state } = this;
    if (!matches) return;
    if (first || !this.tour) this.tour = new Tour(root, matches, zoomed, first || zoomed);
    const { tour } = this;
    tour.step(direction, this.graph.width);
    if (tour.zoomed !== zoomed) {
      state[zoomed === tour.home ? 'go' : 'adjust']({ zoom: tour.zoomed.address });
    }
    showPosition(matches, tour, state.values.selected !== NO_FRAME);
    if (tour.current) this.graph.moveToBox(tour.current);
  }

  /* Undoes one thing that narrows the view, the finest first. */
  retreat() {
    const { state } = this;
    if (state.values.search || state.values.selected !== NO_FRAME) this.search('');
    else if (this.zoomed.parent) state.go({ zoom: '' });
    else if (this.root.frame) state.go({ merged: NO_FRAME, zoom: '' });
    else if (this.root.stacks.process) state.go({ process: 0, zoom: '' });
    else state.go({ range: '', versus: false, zoom: '' });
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

  chooseStacks(choice) {
    const { profile } = this;
    const { frames, process, range: rangeText, versus } = this.state.values;
    return this.cached('stacks', [choice, frames, process, rangeText, versus], () => {
      if (profile.comparison) {
        return new Stacks(profile,
          { column: 0, process, comparison: compareRuns(profile), weights: SIDE_WEIGHTS[choice] });
      }
      const frameChoice = Math.max(0, profile.frameChoices.indexOf(frames));
      const column = frameChoice * profile.metricCount + choice;
      const range = profile.timeline && profile.timeline.parseRange(rangeText);
      const comparison = range && versus ? compareRange(profile, column, range) : null;
      return new Stacks(profile, { column, process, range, comparison, weights: SIDE_WEIGHTS[0] });
    });
  }

  update() {
    const { profile, isDark } = this;
    const { metric, bottomUp, merged, zoom, search, selected } = this.state.values;
    const choices = profile.comparison ? SIDE_WEIGHTS.length : profile.metricCount;
    const choice = metric < choices ? metric : 0;
    const selectedFn = this.functionOf(selected), text = search.trim();

    const stacks = this.chooseStacks(choice);
    const root = this.cached('root', [stacks, bottomUp, merged], () =>
      rootBox(stacks, bottomUp, this.functionOf(merged)));
    const query = this.cached('query', [text], () => text ? readQuery(profile.frames, text) : null);
    const found = this.cached('found', [stacks, query], () =>
      query && new Matches(stacks, query.test));
    const matches = this.cached('matches', [stacks, found, selectedFn], () =>
      selectedFn ? new Matches(stacks, frame => frame.fn === selectedFn) : found);
    const palette = this.cached('palette', [stacks, isDark], () =>
      new (stacks.comparison ? ChangePalette : KindPalette)(stacks, isDark));
    const zoomed = root.follow(zoom);
    Object.assign(this, { root, matches, zoomed });
    if (this.tour && !this.tour.suits(root, matches, zoomed)) this.tour = null;

    this.cached('header', [stacks], () => {
      showHeader(stacks);
      showSelectors(stacks, choice);
    });
    this.cached('legend', [palette, matches && nameOfMatch(matches)], () =>
      showLegend(palette, matches));
    this.cached('matched', [zoomed, found], () => showMatched(zoomed, found, query));
    showPosition(matches, this.tour, Boolean(selectedFn));
    this.showControls();
    if (this.strip) this.showTimeline(stacks, matches, palette);
    this.showTable(stacks, found, selectedFn);
    showTrail(root, zoomed, bottomUp, {
      onReset: () => this.state.go({ merged: NO_FRAME, zoom: '' }),
      onZoom: box => this.zoom(box),
    });
    showEmptiness(root);
    this.graph.show(zoomed, palette, matches);
  }

  showControls() {
    const { bottomUp, table, search } = this.state.values;
    document.documentElement.dataset.theme = this.isDark ? 'dark' : 'light';
    byId('top-down').setAttribute('aria-pressed', !bottomUp);
    byId('bottom-up').setAttribute('aria-pressed', bottomUp);
    byId('toggle-table').setAttribute('aria-pressed', table);
    if (byId('search').value !== search) byId('search').value = search;
  }

  showTimeline(stacks, matches, palette) {
    const chart = this.cached('chart', [stacks.column, stacks.process], () => new Chart(stacks));
    this.cached('chart drawn', [chart, matches, palette.dark], () => chart.show(matches, palette));
    this.strip.show(chart, stacks);
  }

  showTable(stacks, found, selectedFn) {
    const { table, panel, sort } = this.state.values;
    byId('functions').hidden = byId('divider').hidden = !table;
    if (!table) return;
    showPanelWidth(panel);
    const listing = this.cached('listing', [stacks], () =>
      stacks.comparison ? listChanges(stacks) : listFunctions(stacks));
    this.cached('table', [listing, sort, found], () => this.table.show(listing, sort, found));
    const zoomedFn = this.zoomed.frame && this.zoomed.frame.fn;
    this.table.select(selectedFn || zoomedFn);
  }
}

new Viewer(new Profile(JSON.parse(byId('data').textContent))).update();
