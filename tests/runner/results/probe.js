// Appended to a report by the tests. Each probe uses the page as a reader would.

function expect(condition, what) {
  if (!condition) throw new Error(`expected ${what}`);
}

const all = selector => [...document.querySelectorAll(selector)];
const textOf = selector => document.querySelector(selector)?.textContent ?? '';
const button = text => all('button').find(node => node.textContent.includes(text));

function type(selector, text) {
  const input = document.querySelector(selector);
  input.value = text;
  input.dispatchEvent(new Event('input'));
}

async function follow(link) {
  const changed = new Promise(resolve => addEventListener('hashchange', resolve, {once: true}));
  link.click();
  await changed;
}

// Opens every fold and tries every metric, with the pointer over the chart.
function exercise() {
  for (const fold of all('details')) {
    fold.open = true;
    fold.dispatchEvent(new Event('toggle'));
  }
  const check = () => {
    document.querySelector('.plot')?.dispatchEvent(new PointerEvent('pointermove', {clientX: 900}));
    const shown = document.getElementById('view');
    expect(!shown.textContent.includes('cannot be shown'), `a page, not: ${shown.textContent}`);
    const slip =
        shown.innerHTML.replace(/<pre.*?<\/pre>/gs, '').match(/.{0,80}(NaN|undefined|\[object)/);
    expect(!slip, `no slip such as ${slip?.[0]}`);
  };
  check();
  for (let i = 1; i < all('#pressure option').length; i++) {
    const select = document.querySelector('#pressure select');
    select.selectedIndex = i;
    select.dispatchEvent(new Event('change'));
    check();
  }
  button('cpu.some')?.click();
}

function brightness(property) {
  return getComputedStyle(document.body)[property].match(/\d+/g).reduce((a, b) => +a + +b) / 765;
}

async function manyCells() {
  expect(brightness('backgroundColor') < 0.2 && brightness('color') > 0.8, 'a dark page');
  button('Light / dark').click();
  expect(brightness('backgroundColor') > 0.8 && brightness('color') < 0.2, 'a light page');
  expect(all('.grid a').length === 500, '500 cells in the grid');
  button(' fail').click();
  expect(all('.grid a').length === 10, 'only the failures');
  await follow(all('.grid a')[3]);
  expect(textOf('h1').includes('fail') && textOf('.callout').includes('too slow'), 'the reason');
  expect(textOf('#console pre').includes('Linux version'), 'the console');
  exercise();
  await follow(all('#bar a').find(link => link.textContent === 'All runs'));
  expect(all('.grid a').length === 10, 'the filter to last');
  button(' fail').click();
  type('input[type=search]', 'k3/ s07');
  expect(all('.grid a').length === 4, 'four cells by name');
  return 'done';
}

async function manyCgroups() {
  expect(brightness('backgroundColor') > 0.8, 'a light page');
  expect(all('*').length < 5000, 'a small document');
  expect(textOf('#pressure').includes('of 1,001'), 'every cgroup, and the machine');
  expect(all('.plot .curve').length === 6, 'six curves');
  expect(all('.plot .phase').map(node => node.textContent).join() === 'start,second', 'phases');
  expect(textOf('#pressure').includes('at least one task was stalled on cpu'), 'a caption');
  expect(all('.plot .mark').length === 1, 'a step');
  expect(all('#expectations svg .value').length === 1, 'an expectation against its bound');
  expect(button('irq.full').disabled && button('irq.full').title.includes('IRQ'), 'an absence');
  expect(all('#subject .bucket').length === 3, 'a histogram');
  exercise();

  document.querySelector('.plot').dispatchEvent(new PointerEvent('pointermove', {clientX: 1100}));
  expect(textOf('.tip').includes('37.5% <\/script><script>'), `a reading, not ${textOf('.tip')}`);
  expect(textOf('.callout').includes('<img src=x'), 'the reason as text');
  expect(textOf('#postmortem pre').includes('<img src=x'), 'the post-mortem as text');
  expect(all('img').length === 0 && document.title !== 'pwned', 'no markup from names');

  type('#pressure input[type=search]', 'g999');
  expect(all('.heat tbody tr').length === 1 && all('.heat td').length === 4, 'one row of 4 CPUs');
  document.querySelector('#pressure input[type=checkbox]').click();
  expect(textOf('.legend').includes('g999'), 'the chosen cgroup in the chart');
  expect(performance.getEntriesByType('resource').length === 0, 'nothing fetched');
  return 'done';
}

// Gives the ids of the sections that were seen.
async function everyRun() {
  const seen = new Set();
  const count = all('.grid a').length;
  for (let i = 0; i < count; i++) {
    await follow(all('.grid a')[i]);
    exercise();
    all('.card').forEach(card => seen.add(card.id));
    await follow(all('#bar a')[0]);
  }
  return [...seen].sort().join(' ');
}

// Gives the text of the overview's notes and times.
async function notesAndTimes() {
  const text = textOf('#notes') + textOf('#runs');
  await follow(all('#runs a')[2]);
  expect(textOf('.callout').includes('had to be stopped: load'), 'the notes on the run\'s page');
  expect(textOf('#summary').includes('2026-02-01 05:00:00 UTC'), 'its time');
  return text;
}

const cards = () => all('#view > .card').map(card => card.id);

async function news() {
  expect(cards()[0] === 'news', 'the news first');
  const kinds = all('#news tbody .badge').map(node => node.textContent).join();
  expect(all('#news tbody tr')[0].querySelectorAll('.strip span').length === 5, 'five nights');
  await follow(all('#news a').find(link => link.textContent.endsWith('t1')));
  expect(
      textOf('#view').includes('first bad 2026-01-02 on 6.19-rc2'), 'the story on the run\'s page');
  expect(textOf('#subtests tbody').includes('newly failing'), 'the subtest\'s trend');
  type('#nights input', 'command.rate');
  const points = all('#nights .night title').map(node => node.textContent.split('\n')[3]);
  expect(all('#nights circle').length === 4, 'no point for the night without the figure');
  type('#nights input', 'cpu.some g1 second');
  expect(all('#nights circle').length === 5, 'a phase of any cgroup');
  exercise();
  return `${kinds}; ${points.join()}`;
}

async function manyNights() {
  expect(all('*').length < 8000, 'a small document');
  await follow(all('#news a')[0]);
  expect(all('#nights circle').length === 90, '90 points');
  return `${all('#nights option').length}`;
}

// Gives the cards of a run, in order.
async function commandsOfRun() {
  const order = cards().join(' ');
  exercise();
  expect(all('#subtests tbody tr').length === 5, 'a row for each subtest');
  expect(textOf('#subtests tbody tr').includes('expected 2'), 'the failure first, with its output');
  expect(textOf('#output').includes('last words'), 'the command\'s output');
  expect(textOf('#figures').includes('1,500 ops/s'), 'its figure');
  expect(all('img').length === 0 && document.title !== 'pwned', 'no markup from a test');
  return order;
}

// See turns.c for what the CPUs do.
async function cpuTimeline() {
  await new Promise(resolve => setTimeout(resolve));
  const lanes = document.querySelector('.lanes'), canvas = lanes.querySelector('.rows canvas');
  const press = (...keys) =>
      keys.forEach(key => lanes.dispatchEvent(new KeyboardEvent('keydown', {key})));
  const pitch = () => canvas.height / 254;
  const xOf = share => 58 + share * (canvas.width - 58);
  const pixel = (cpu, share, y = pitch() - 3) =>
      canvas.getContext('2d').getImageData(xOf(share), cpu * pitch() + y, 1, 1).data.join();
  const point = (name, cpu, share, more) => {
    const box = canvas.getBoundingClientRect(), Type = name === 'wheel' ? WheelEvent : PointerEvent;
    canvas.dispatchEvent(new Type(name, {
      bubbles: true,
      clientX: box.left + xOf(share),
      clientY: box.top + (cpu + 0.5) * pitch(),
      ...more
    }));
  };
  const says = (selector, text) =>
      expect(textOf(selector).includes(text), `${text}, not ${textOf(selector)}`);

  expect(canvas.height < 800 && all('*').length < 3000, 'every CPU on one screen');
  says('#timeline', '500 turns had been overwritten');
  point('pointermove', 7, 0.4);
  says('#timeline .tip', 'CPU 7: not recorded\n500 ms from 0.500000 s');
  point('pointermove', 253, 0);
  says('#timeline .tip', 'CPU 253: spin 1507, outside the workload');

  button('Tall rows').click();
  const idle = pixel(5, 0.95), red = '196,36,48,255';
  const row = (cpu, y) => Array.from({length: 12}, (_, i) => pixel(cpu, 0.3 + i / 1100, y));
  expect(row(3, 2).every(colour => colour === idle), 'no full bar for a CPU that is mostly idle');
  expect(row(3).some(colour => colour !== idle), 'its short turns');
  expect(!row(7).includes(idle), 'a loss that does not look idle');
  expect(pixel(5, 0.5, pitch() - 1) === red && pixel(5, 0.2, pitch() - 1) !== red, 'the wait');
  expect(pixel(0, 0.9 + 1 / canvas.width) === red, 'the failure');

  point('pointerdown', 0, 0.25);
  point('pointermove', 0, 0.5);
  point('pointerup', 0, 0.5);
  expect(/^(49\d|50\d) ms from 0\.(49|50)/.test(textOf('.range')), 'a zoom by dragging');
  point('pointerdown', 0, 0.9);
  point('pointermove', 0, 0.4);
  point('pointerup', 0, 0.4);
  expect(/from 0\.7[45]/.test(textOf('.range')), 'a pan by dragging');
  press('0');
  point('wheel', 0, 0, {ctrlKey: true, deltaY: -100});
  says('.range', '1 s from 0.00 s');

  press('+', '+', '+', '+', '+', '+', 'ArrowRight', 'ArrowDown');
  says('.reading', 'CPU 1: <\/script>');
  press('0', 'ArrowUp', 'ArrowRight', 'ArrowRight');
  expect(/^CPU 0: .* for 1 ms from/.test(textOf('.reading')), 'a turn by the keys');
  press('Escape');
  for (let i = 0; i < 7; i++) point('wheel', 0, 0, {ctrlKey: true, deltaY: -100});
  press('d');
  says('.range', '15.6 ms from 0.0039 s');
  press('a');
  says('.range', '15.6 ms from 0.0000 s');
  const first = cpu => pixel(cpu, 0.03), second = cpu => pixel(cpu, 0.1);
  expect(new Set([first(0), second(0), first(2), idle]).size === 4, 'a colour for each task');
  button('By cgroup').click();
  expect(first(0) === first(2) && first(0) !== second(0), 'a colour for each cgroup');
  point('pointerdown', 2, 0.1);
  point('pointerup', 2, 0.1);
  says('.reading', 'CPU 2: spin 1006, in batch, for 1 ms from 0.001000 s');
  expect(second(0).endsWith(',255') && first(0).endsWith(',60'), 'one cgroup picked out');

  button('Wait of spin 1011').click();
  says('.reading', 'CPU 5: spin 1011, in web, for 1 ms from 0.498000 s');
  button('Failure').click();
  says('.range', '200 ms from 1.620 s');
  exercise();
  type('#timeline input', '1003');
  says('#timeline tbody', '<img src=x');
  expect(all('img').length === 0 && document.title !== 'pwned', 'no markup from a name');
  return 'done';
}

function runProbe(probe) {
  const errors = [];
  addEventListener('error', event => errors.push(event.message));
  new Promise(resolve => addEventListener('DOMContentLoaded', resolve))
      .then(probe)
      .then(answer => errors.length > 0 ? errors.join() : `ok: ${answer}`, String)
      .then(
          textContent => document.body.append(
              Object.assign(document.createElement('output'), {id: 'probe', textContent})));
}
