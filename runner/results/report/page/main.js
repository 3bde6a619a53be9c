function readData(id) {
  return JSON.parse(document.getElementById(id).textContent);
}

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? 'dark' : 'light';
  document.querySelector('.lanes')?.dispatchEvent(new Event('theme'));
}

function hasOverview(index) {
  return index.cells.length !== 1 || index.history != null;
}

function navigation(index, place) {
  const link = (text, cell) => cell ? html('a', {href: cellLink(cell)}, text) : soft(text);
  const click = () => setTheme(document.documentElement.dataset.theme !== 'dark');
  return [
    html('b', null, 'coldread'),
    place >= 0 && hasOverview(index) &&
        [
          html('a', {href: '#'}, 'All runs'),
          link('Previous', index.cells[place - 1]),
          link('Next', index.cells[place + 1]),
          link('Next problem', index.cells.slice(place + 1).find(isProblem)),
        ],
    html('span', {class: 'spacer'}),
    html('button', {click}, 'Light / dark'),
  ];
}

// The address names the run, so that a link to one can be passed on.
function route(index, filter) {
  const name = new URLSearchParams(location.hash.slice(1)).get('run');
  const place = !hasOverview(index) ? 0 : index.cells.findIndex(cell => cell.name === name);
  const cell = index.cells[place], view = document.getElementById('view');
  if (cell && document.readyState === 'loading') {
    show(view, soft('Loading…'));
    document.addEventListener('DOMContentLoaded', () => route(index, filter), {once: true});
    return;
  }
  window.onresize = null;
  document.title = `${cell?.state ?? index.verdict}: ${cell?.name ?? index.title ?? 'coldread'}`;
  show(document.getElementById('bar'), navigation(index, place));
  try {
    show(
        view,
        cell ? runView(cell, readData(`run-${place}`), pastOf(index.history, cell)) :
               overview(index, filter));
  } catch (error) {
    show(view, html('div', {class: 'callout broken'}, `This cannot be shown: ${error}`));
  }
  window.scrollTo(0, 0);
}

function start() {
  const index = readData('index'), filter = {state: null, query: ''};
  const dark = window.matchMedia('(prefers-color-scheme: dark)');
  setTheme(dark.matches);
  dark.addEventListener('change', () => setTheme(dark.matches));
  window.addEventListener('hashchange', () => route(index, filter));
  route(index, filter);
}

start();
