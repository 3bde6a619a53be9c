// Tonight against the earlier nights.

const STRIP_NIGHTS = 30;
const NIGHT_MARKS = {
  p: ['pass', 'pass'],
  f: ['fail', 'fail'],
  m: ['mixed', 'some repeats fail'],
  b: ['broken', 'broken'],
  '?': ['missing', 'missing'],
  s: ['skip', 'skip'],
  '.': ['none', 'no result'],
};
const TREND_STATES = {
  'newly failing': 'fail',
  fixed: 'pass',
  flaky: 'broken',
  'still failing': 'fail'
};

function trendBadge({kind}) {
  return kind !== 'steady' && badge(TREND_STATES[kind], kind === 'still failing', kind);
}

// A bar for each of the latest nights. A failure is taller, for those who cannot tell the colours.
function nightStrip(marks, nights) {
  const first = Math.max(marks.length - STRIP_NIGHTS, 0);
  const bar = (mark, i) => html(
      'span',
      {class: NIGHT_MARKS[mark][0], title: `${nights[first + i].name}: ${NIGHT_MARKS[mark][1]}`});
  return html('span', {class: 'strip'}, [...marks.slice(first)].map(bar));
}

function recordsTable(records, nights) {
  const name = record => html(
      'a', {href: cellLink({name: record.run})},
      record.subtest ? [soft(`${record.test}: `), record.subtest] : record.test);
  return table(
      [
        {title: '', cell: trendBadge},
        {
          title: 'test',
          key: record => record.test,
          cell: record => [name(record), html('div', {class: 'soft'}, record.story)]
        },
        {title: 'nights', number: true, cell: record => nightStrip(record.marks, nights)},
      ],
      records);
}

function newsCard(history) {
  return card(
      'news', 'What is new', html('p', {class: 'soft'}, `Tonight ${history.summary}.`),
      callout('broken', history.warnings),
      history.news.length > 0 && recordsTable(history.news, history.nights),
      history.news_count > history.news.length &&
          soft(`These are the first of ${formatNumber(history.news_count)}.`));
}

function everyTestCard(history) {
  return folded(
      {class: 'card', id: 'every-test'}, html('h2', null, 'Every run over the nights'),
      () => recordsTable(history.tests, history.nights));
}

// What the page of a run needs, or null.
function pastOf(history, cell) {
  const place = history?.tests.findIndex(record => record.test === cell.test) ?? -1;
  if (place < 0) return null;
  const past = readData(`test-${place}`), {nights} = history;
  const plot = ([cgroup, metric, phase, unit, better, values]) => ({
    cgroup,
    metric,
    phase,
    unit,
    better,
    name: `${metric} of ${cgroup === '/' ? 'the whole machine' : cgroup}${
        phase ? ` in ${phase}` : ''}`,
    values: values.length === 1 ? nights.map(() => values[0]) : values,
  });
  return {...past, nights, record: history.tests[place], plots: past.plots.map(plot)};
}

// A point for each night, above that night's verdict. A dashed line marks a new kernel release.
function nightsChart({nights, releases, record}, plot, width) {
  const values = plot?.values ?? [],
        format = formatterFor(plot?.unit, plot?.metric.startsWith('command.'));
  const known = values.filter(value => value != null);
  const height = plot ? PLOT.height : 56, base = height - PLOT.bottom - 16, left = PLOT.left + 30;
  const levels = plot ? ticks(Math.min(0, ...known), Math.max(0, ...known), 4) : [];
  const x = scale(-0.5, nights.length - 0.5, left, width - PLOT.right), slot = x(1) - x(0);
  const y = scale(levels[0], levels.at(-1), base, PLOT.top);
  const level = value =>
      [svg('line', {class: 'rule', x1: left, x2: width - PLOT.right, y1: y(value), y2: y(value)}),
       svg('text', {x: left - 8, y: y(value) + 4, 'text-anchor': 'end'}, format(value)),
  ];
  const changes =
      nights.map((_, i) => i)
          .filter(
              i => releases[i] &&
                  (releases.slice(0, i).findLast(Boolean) ?? releases[i]) !== releases[i]);
  const change = i =>
      svg('line', {class: 'step', x1: x(i - 0.5), x2: x(i - 0.5), y1: PLOT.top, y2: base});
  const every = Math.ceil(150 / slot);
  const night = ({name, folder}, i) => {
    const [style, verdict] = NIGHT_MARKS[record.marks[i]];
    const facts = [name, releases[i], verdict, plot && format(values[i]), folder];
    const anchor = x(i) > width - 70 ? 'end' : 'middle';
    return svg(
        'g', {class: `night ${style}`}, svg('title', null, facts.filter(Boolean).join('\n')),
        svg('rect', {class: 'slot', x: x(i - 0.5), y: 0, width: slot, height: base + 18}),
        svg('rect', {class: 'verdict', x: x(i - 0.45), y: base + 8, width: slot * 0.9, height: 9}),
        values[i] != null && svg('circle', {cx: x(i), cy: y(values[i]), r: 3}),
        (nights.length - 1 - i) % every === 0 &&
            svg('text', {x: x(i), y: height - 8, 'text-anchor': anchor}, name));
  };
  const step = (value, i) =>
      value == null ? '' : `${values[i - 1] == null ? 'M' : 'L'}${x(i)} ${y(value)}`;
  return svg(
      'svg',
      {width, height, role: 'img', 'aria-label': `${plot?.name ?? 'verdicts'} over the nights`},
      levels.map(level), plot && changes.length <= nights.length / 3 && changes.map(change),
      svg('path', {class: 'curve', stroke: 'var(--c0)', d: values.map(step).join('')}),
      nights.map(night));
}

// The figure that was judged, else a command's own, else one that moves.
function firstPlot(plots, run) {
  const judged = judgedExpectation(run);
  return plots.find(
             plot => plot.metric === judged?.metric && plot.cgroup === (judged.cgroup ?? '/') &&
                 plot.phase === (judged.phase ?? null)) ??
      plots.find(plot => new Set(plot.values).size > 1) ?? plots[0];
}

function nightsCard(past, run) {
  const chart = html('div'), picker = html('span');
  const draw = plot => show(
      chart, nightsChart(past, plot, plotWidth()),
      plot &&
          soft(
              ['lower', 'higher'].includes(plot.better) && `A ${plot.better} value is better. `,
              'Each point is the mean of a night\'s repeats. Point at a night for its kernel.',
              past.cut && ' Some figures are left out; each night\'s metrics.csv has them all.'));
  const offer = query => {
    const plots = past.plots.filter(plot => matches(plot.name, query)),
          first = firstPlot(plots, run);
    const change = event => draw(plots[event.target.selectedIndex]);
    const option = plot => html('option', {selected: plot === first}, plot.name);
    show(picker, html('select', {change, 'aria-label': 'Figure'}, plots.map(option)));
    draw(first);
  };
  offer('');
  return card(
      'nights', 'Over the nights',
      past.plots.length > 0 && row(picker, searchBox('Filter figures', '', offer)), chart);
}
