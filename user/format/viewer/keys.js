/* The keyboard, and where its focus goes. page.html lists the same keys for the reader. */
/* global byId */
/* exported bindKeys */

/* A control that the mouse has used gives the keys back to the graph. */
function returnFocus() {
  const focusGraph = () => byId('graph').focus({ preventScroll: true });
  let isKeyDown = false;
  for (const type of ['keydown', 'keyup', 'pointerdown']) {
    addEventListener(type, () => {
      isKeyDown = type === 'keydown';
    }, true);
  }
  addEventListener('change', ({ target }) =>
    target.matches('select') && !isKeyDown && focusGraph());
  addEventListener('click', ({ target, detail }) =>
    detail && target.closest('button') && !target.closest('dialog') && focusGraph(), true);
}

function bindKeys(viewer) {
  const { graph, state } = viewer;
  const search = byId('search');
  const onCurrent = action => () => graph.currentBox && action(graph.currentBox);
  const focusSearch = () => {
    search.focus();
    search.select();
  };
  const withFocusOnGraph = action => event => {
    byId('graph').focus();
    action(event);
  };
  const stepToMatch = withFocusOnGraph(({ shiftKey }) => viewer.stepToMatch(shiftKey ? -1 : 1));
  // Letters are named in lower case, and work in either.
  const everywhere = {
    '/': focusSearch,
    '?': () => byId('help').showModal(),
    Escape: () => viewer.retreat(),
    Backspace: () => viewer.zoomed.parent && viewer.zoom(viewer.zoomed.parent),
    n: stepToMatch,
    m: onCurrent(box => viewer.mergeBox(box)),
    c: onCurrent(({ frame }) => frame && navigator.clipboard &&
      navigator.clipboard.writeText(frame.text)),
    b: () => viewer.turn(!state.values.bottomUp),
    t: () => byId('toggle-table').click(),
    d: () => byId('toggle-theme').click(),
    s: () => byId('strip').focus(),
    r: () => byId('versus').click(),
  };
  const outsideMenus = {
    ...everywhere,
    ArrowLeft: withFocusOnGraph(() => graph.step(-1, 0)),
    ArrowRight: withFocusOnGraph(() => graph.step(1, 0)),
    ArrowUp: withFocusOnGraph(() => graph.step(0, -1)),
    ArrowDown: withFocusOnGraph(() => graph.step(0, 1)),
  };
  const inGraph = { ...outsideMenus, Enter: () => graph.zoomToCurrent() };
  const inSearch = {
    Escape: withFocusOnGraph(() => state.adjust({ search: '' })),
    Enter: event => {
      viewer.search(search.value);
      stepToMatch(event);
    },
  };

  function actionFor({ target, key, ctrlKey, metaKey, altKey, defaultPrevented }) {
    const name = key.length === 1 ? key.toLowerCase() : key;
    if (byId('help').open || defaultPrevented) return null;
    // The browser's own search cannot read a canvas.
    if (ctrlKey || metaKey || altKey) return name === 'f' && !altKey && focusSearch;
    if (target === search) return inSearch[name];
    if (target.matches('select')) return everywhere[name];
    return (target.matches('body, #graph') ? inGraph : outsideMenus)[name];
  }

  addEventListener('keydown', event => {
    const action = actionFor(event);
    if (!action) return;
    event.preventDefault();
    action(event);
  });
  returnFocus();
}
