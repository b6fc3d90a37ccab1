/* The keyboard. page.html lists the same keys for the reader. */
/* global byId */
/* exported bindKeys */

function bindKeys(viewer) {
  const { graph, state } = viewer;
  const search = byId('search');
  const onCurrent = action => () => graph.currentBox && action(graph.currentBox);
  const focusSearch = () => {
    search.focus();
    search.select();
  };
  const everywhere = {
    '/': focusSearch,
    '?': () => byId('help').showModal(),
    Escape: () => viewer.retreat(),
    Backspace: () => viewer.zoomed.parent && viewer.zoom(viewer.zoomed.parent),
    n: () => graph.stepToMatch(1),
    N: () => graph.stepToMatch(-1),
    m: onCurrent(box => viewer.mergeBox(box)),
    c: onCurrent(({ frame }) => frame && navigator.clipboard &&
      navigator.clipboard.writeText(frame.text)),
    b: () => viewer.turn(!state.values.bottomUp),
    t: () => byId('toggle-table').click(),
    d: () => byId('toggle-theme').click(),
  };
  const inGraph = {
    ...everywhere,
    ArrowLeft: () => graph.step(-1, 0),
    ArrowRight: () => graph.step(1, 0),
    ArrowUp: () => graph.step(0, -1),
    ArrowDown: () => graph.step(0, 1),
    Enter: onCurrent(box => viewer.zoom(box)),
  };
  const inSearch = {
    Escape: () => {
      state.adjust({ search: '' });
      byId('graph').focus();
    },
    Enter: () => {
      byId('graph').focus();
      graph.stepToMatch(1);
    },
  };

  function actionFor({ target, key, ctrlKey, metaKey, altKey }) {
    if (byId('help').open || target.matches('select')) return null;
    // The browser's own search cannot read a canvas.
    if (ctrlKey || metaKey || altKey) return key === 'f' && !altKey && focusSearch;
    if (target === search) return inSearch[key];
    return (target.matches('body, #graph') ? inGraph : everywhere)[key];
  }

  addEventListener('keydown', event => {
    const action = actionFor(event);
    if (!action) return;
    event.preventDefault();
    action();
  });
}
