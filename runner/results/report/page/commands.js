// What the commands of a run reported: their output, their own tests and their figures.

const OUTCOME_STATES = {
  pass: 'pass',
  fail: 'fail',
  skip: 'skip',
  'known-failure': 'fail',
  'unexpected-pass': 'broken'
};

// A log is read from its end.
function logView(text) {
  const node = html('pre', null, text);
  setTimeout(() => node.scrollTop = node.scrollHeight);
  return node;
}

function outputCard(run, open) {
  const command = ({title, output}) => [html('h3', null, title), output && logView(output)];
  return run.failed_commands.length > 0 &&
      folded({class: 'card', id: 'output', open}, html('h2', null, 'Output of the failed commands'),
             () => run.failed_commands.map(command));
}

function subtestsCard(cell, run, past) {
  if (run.subtests.length === 0) return null;
  const records = new Map(past?.subtests.map(([name, kind, marks]) => [name, {kind, marks}]));
  const details = ({name, outcome, remark, diagnostics}) =>
      [name,
       remark && soft(` ${remark}`),
       diagnostics &&
           folded({open: outcome === 'fail'}, soft('output'), () => logView(diagnostics)),
  ];
  const nights = item => records.has(item.name) &&
      row(nightStrip(records.get(item.name).marks, past.nights),
          trendBadge(records.get(item.name)));
  const columns = [
    {
      title: 'outcome',
      key: item => item.outcome,
      cell: item => badge(
          OUTCOME_STATES[item.outcome], item.outcome === 'known-failure',
          item.outcome.replace('-', ' '))
    },
    {title: 'subtest', key: item => item.name, cell: details},
    past && {title: 'nights', cell: nights},
  ].filter(Boolean);
  const list = html('div');
  const draw = query => show(
      list,
      table(columns, run.subtests.filter(item => matches(`${item.name} ${item.outcome}`, query))));
  draw('');
  return card(
      'subtests', 'Subtests',
      row(soft(cell.subtests), run.more_subtests > 0 && soft('(junit.xml has them all)'),
          html('span', {class: 'spacer'}),
          run.subtests.length > PAGE_ROWS && searchBox('Filter by name or outcome', '', draw)),
      list);
}

function figuresCard(run) {
  const reported =
      Object.entries(run.result.metric_info ?? {}).filter(([, info]) => info.kind === 'reported');
  const figures = subjectsOf(run).flatMap(
      subject => reported.filter(([name]) => subject.metrics.has(name))
                     .map(
                         ([name, info]) =>
                             ({name, info, subject, value: subject.metrics.get(name)?.value})));
  const value = item => item.value == null ?
      soft(`absent: ${item.subject.absent.get(item.name) ?? 'it was not reported'}`) :
      formatterFor(item.info.unit, true)(item.value);
  const columns = [
    {title: 'figure', key: item => item.name, cell: item => item.name},
    {title: 'cgroup', key: item => item.subject.name, cell: item => item.subject.name},
    {title: 'value', cell: value},
    {title: 'better', cell: item => item.info.better !== 'neither' && item.info.better},
  ];
  return figures.length > 0 && card('figures', 'The commands\' figures', table(columns, figures));
}
