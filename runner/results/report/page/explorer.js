// The figures of one run: a metric over time, by cgroup and by CPU, and all metrics of one cgroup.

const MAX_LINES = 8;
const MAX_PHASE_COLUMNS = 12;

// A cgroup or the machine, with PSI in the same form as the other metrics.
function makeSubject(name, figures, curves, lifetime) {
  const fromPsi = psi => psi && {
    ...psi,
    value: psi.share,
    peak: psi.stall_us ? psi.peak_share : 0,
    phases: psi.phases &&
        Object.fromEntries(
            Object.entries(psi.phases).map(([phase, part]) => [phase, {value: part?.share}])),
  };
  const psi = Object.entries(figures?.psi ?? {}).map(([key, item]) => [key, fromPsi(item)]);
  return {
    name,
    lifetime,
    path: figures?.path,
    leaf: figures?.leaf === true,
    complete: figures?.complete !== false,
    absent: new Map(Object.entries(figures?.absent ?? {})),
    metrics: new Map([...psi, ...Object.entries(figures?.metrics ?? {})]),
    curves: new Map(Object.entries(curves)),
  };
}

function subjectsOf(run) {
  const copies = groupBy(run.cgroups, cgroup => cgroup.figures.path);
  const cgroups = run.cgroups.map(({figures, curves}) => {
    const name = figures.path === '.' ? `${run.result.root ?? '.'} (root)` : figures.path;
    const serial = copies.get(figures.path).length > 1 ? ` #${figures.serial}` : '';
    return makeSubject(name + serial, figures, curves, figures.seen_us - figures.born_us);
  });
  const {system, duration_us} = run.result;
  return [makeSubject('whole machine', system, run.machine_curves, duration_us), ...cgroups];
}

function metricsOf(run, subjects) {
  const describe = ([name, info]) => {
    const format = formatterFor(info.kind === 'share' ? 'share' : info.unit);
    const rate = info.kind === 'count' || info.kind === 'histogram';
    const value = subject => subject.metrics.get(name)?.value;
    return {
      name,
      kind: info.kind,
      format,
      formatCurve: rate ? formatRate : format,
      value,
      pressure: /^(cpu|memory|io|irq)\.(some|full)$/.test(name),
      present: subjects.some(subject => subject.metrics.get(name)),
      active: subjects.some(subject => value(subject)),
    };
  };
  return Object.entries(run.result.metric_info ?? {})
      .filter(([, info]) => info.kind !== 'reported')
      .map(describe);
}

// The first expectation on a metric. Those that failed come first.
function judgedExpectation(run) {
  return run.expectations?.find(item => item.metric);
}

// Starts with the cgroups that were judged, then the leaves that stand highest.
function chooseMetric(view, metric) {
  const {expectations} = view.run, failed = expectations.filter(item => !item.held);
  const judged =
      failed.length > 0 ? failed : expectations.filter(item => item.metric === metric.name);
  const accused = new Set(judged.map(item => item.cgroup ?? undefined));
  const rank = subject => accused.has(subject.path) ? 0 : subject.leaf ? 1 : 2;
  const ranked =
      view.subjects.filter(subject => subject.curves.has(metric.name))
          .sort((a, b) => rank(a) - rank(b) || compareKeys(metric.value(a), metric.value(b)));
  const leaves = ranked.filter(subject => rank(subject) < 2);
  view.metric = metric;
  view.lines = (leaves.length > 0 ? leaves : ranked).slice(0, MAX_LINES - 2);
}

function metricPicker(view, update) {
  const pick = metric => {
    chooseMetric(view, metric);
    update();
  };
  const button = metric => {
    const node = toggleButton(metric.name, metric === view.metric, () => pick(metric));
    node.disabled = !metric.present;
    node.classList.toggle('soft', !metric.active && metric !== view.metric);
    node.title = view.run.result.absent?.[metric.name] ?? (metric.active ? '' : 'zero throughout');
    return node;
  };
  const others = view.metrics.filter(metric => !metric.pressure && metric.present);
  const change = event => pick(others[event.target.selectedIndex - 1]);
  const option = metric => html('option', {selected: metric === view.metric}, metric.name);
  return row(
      view.metrics.filter(metric => metric.pressure).map(button),
      others.length > 0 &&
          html(
              'select', {change, 'aria-label': 'Other metrics'},
              html('option', {disabled: true, selected: view.metric.pressure}, 'other metrics'),
              others.map(option)));
}

// What the curves show, for a reader who does not know the metric.
function caption(metric) {
  if (metric.pressure) {
    const [resource, extent] = metric.name.split('.');
    const who = extent === 'some' ? 'at least one task was' : 'all non-idle tasks were';
    return `The share of time in which ${who} stalled on ${resource}.`;
  }
  return {
    share: 'The share of guest time.',
    count: 'The curves give the rate; the table has the totals.',
    histogram: 'The curves count samples; the table has their durations.',
  }[metric.kind];
}

function chartView(view) {
  const {run, metric} = view;
  if (run.times_us.length === 0) return soft('The run has no samples.');
  const lines = view.lines.map((subject, i) => ({
                                 name: subject.name,
                                 colour: `var(--c${i})`,
                                 values: subject.curves.get(metric.name) ?? [],
                               }));
  const steps = run.result.steps ?? [], phases = run.result.phases ?? [];
  const morePhases = new Set(phases.map(phase => phase.name)).size > MAX_PHASE_COLUMNS;
  return [
    html('p', {class: 'soft'}, caption(metric)),
    timeChart({
      times: run.times_us,
      lines,
      phases,
      steps,
      format: metric.formatCurve,
      label: `${metric.name} over time`,
      width: plotWidth(),
    }),
    html(
        'div', {class: 'row legend'},
        lines.map(line => html('span', null, swatch(line.colour), line.name)),
        steps.length > 0 && soft('▲ step'),
        morePhases && soft(`the tables show ${MAX_PHASE_COLUMNS} phases; metrics.csv has them all`),
        run.thinned && soft(`thinned to ${plural(run.times_us.length, 'interval')}`)),
  ];
}

function phaseColumns(view, figuresOf, formatOf) {
  const names = [...new Set((view.run.result.phases ?? []).map(phase => phase.name))];
  const column = name => {
    const key = item => {
      const figures = figuresOf(item);
      return figures?.phases ? figures.phases[name]?.value : figures?.value;
    };
    return {title: `in ${name}`, key, number: true, cell: item => formatOf(item)(key(item))};
  };
  return names.length > 1 ? names.slice(0, MAX_PHASE_COLUMNS).map(column) : [];
}

function lineToggle(view, subject, redraw) {
  const change = event => {
    view.lines = view.lines.filter(other => other !== subject);
    if (event.target.checked) view.lines = [...view.lines.slice(1 - MAX_LINES), subject];
    redraw();
  };
  const box = html('input', {type: 'checkbox', change, 'aria-label': `Plot ${subject.name}`});
  box.checked = view.lines.includes(subject);
  view.boxes.set(subject, box);
  return box;
}

function subjectTable(view, subjects, redrawChart, inspect) {
  const {metric, run} = view;
  const figures = subject => subject.metrics.get(metric.name);
  const curve = subject => subject.curves.get(metric.name);
  const top = highest(subjects.map(subject => highest(curve(subject) ?? []))) || 1;
  const name = subject =>
      [html('button', {class: 'bare', click: () => inspect(subject)}, subject.name),
       !subject.complete && soft(' (seen in part)'),
  ];
  const peak = metric.kind === 'histogram' ?
      numberColumn('max', subject => figures(subject)?.max, metric.format) :
      numberColumn('peak', subject => figures(subject)?.peak, metric.formatCurve);
  const trend = subject => figures(subject) ? sparkline(run.times_us, curve(subject), top) :
                                              soft(subject.absent.get(metric.name) ?? '');
  const headline = {share: 'share', count: 'total', level: 'mean', histogram: 'p99'};
  return table(
      [
        {title: 'plot', cell: subject => lineToggle(view, subject, redrawChart)},
        {title: 'cgroup', key: subject => subject.name, cell: name},
        numberColumn(headline[metric.kind], metric.value, metric.format),
        peak,
        ...phaseColumns(view, figures, () => metric.format),
        {title: 'over time', cell: trend},
      ],
      subjects);
}

function heatView(view, subjects) {
  const stalls = subject => subject.metrics.get(view.metric.name)?.per_cpu_us;
  const rows = subjects.filter(subject => stalls(subject)?.length > 0)
                   .map(subject => ({
                          name: subject.name,
                          shares: stalls(subject).map(us => us / (subject.lifetime || 1))
                        }));
  return rows.length > 0 && [
    html('h3', null, `${view.metric.name} by CPU`),
    html(
        'p', {class: 'soft'},
        'Each CPU\'s part of the cgroup\'s share. Cgroups with none are left out.'),
    heatMap(rows),
  ];
}

function histogramView(metric, figures) {
  const percentiles =
      ['p50', 'p90', 'p99', 'max'].map(key => `${key} ${metric.format(figures[key])}`);
  return html(
      'div', null, html('h3', null, metric.name),
      soft([plural(figures.count, 'sample'), ...percentiles].join(', ')),
      histogramChart(figures.buckets));
}

function subjectView(view, subject) {
  const figures = metric => subject.metrics.get(metric.name);
  const reason = metric => subject.absent.get(metric.name) ?? view.run.result.absent?.[metric.name];
  const trend = metric => {
    const curve = subject.curves.get(metric.name) ?? [];
    const top = Math.max(highest(curve), metric.kind === 'share' ? 1 : 1e-9);
    return figures(metric) ? sparkline(view.run.times_us, curve, top) : soft(reason(metric));
  };
  const columns = [
    {
      title: 'metric',
      key: metric => metric.name,
      cell: metric => [metric.name, metric.kind === 'histogram' && soft(' p99')]
    },
    {title: 'whole run', number: true, cell: metric => metric.format(metric.value(subject))},
    {title: 'peak', number: true, cell: metric => metric.formatCurve(figures(metric)?.peak)},
    ...phaseColumns(view, figures, metric => metric.format),
    {title: 'over time', cell: trend},
  ];
  return [
    html('h2', null, `Every metric of ${subject.name}`),
    table(columns, view.metrics.filter(metric => figures(metric) || reason(metric))),
    html(
        'div', {class: 'row', style: 'column-gap:40px'},
        view.metrics.filter(metric => figures(metric)?.buckets?.length > 0)
            .map(metric => histogramView(metric, figures(metric)))),
  ];
}

function firstMetric(view) {
  const judged = judgedExpectation(view.run)?.metric;
  const present = view.metrics.filter(metric => metric.present);
  return present.find(metric => metric.name === judged) ?? present.find(metric => metric.active) ??
      present[0];
}

function explorer(run) {
  const subjects = subjectsOf(run);
  const view = {run, subjects, metrics: metricsOf(run, subjects), query: '', boxes: new Map()};
  if (!firstMetric(view)) return null;
  const picker = html('div'), chart = html('div'), list = html('div'), detail = card('subject');
  const drawChart = () => {
    view.boxes.forEach((box, subject) => box.checked = view.lines.includes(subject));
    show(chart, chartView(view));
  };
  const inspect = subject =>
      show(detail, subjectView(view, subject)).scrollIntoView({block: 'nearest'});
  const drawList = () => {
    const chosen = subjects.filter(subject => matches(subject.name, view.query));
    if (chosen.length > PAGE_ROWS)
      chosen.sort((a, b) => compareKeys(view.metric.value(a), view.metric.value(b)));
    show(list, subjectTable(view, chosen, drawChart, inspect), heatView(view, chosen));
  };
  const update = () => {
    show(picker, metricPicker(view, update));
    drawChart();
    drawList();
  };
  chooseMetric(view, firstMetric(view));
  update();
  show(detail, subjectView(view, view.lines[0] ?? subjects[0]));
  window.onresize = drawChart;

  const search = searchBox('Filter cgroups', '', query => {
    view.query = query;
    drawList();
  });
  const cut = run.cgroup_count > run.cgroups.length &&
      soft(`Showing the ${formatNumber(run.cgroups.length)} under most pressure of ` +
           `${plural(run.cgroup_count, 'cgroup')}; metrics.csv has them all.`);
  return [
    card('pressure', 'Over time', picker, chart, subjects.length > 10 && row(search, cut), list),
    detail,
  ];
}
