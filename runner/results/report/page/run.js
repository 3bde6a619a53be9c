// The page of one run.

// The reasons that the state of the guest cannot explain.
const COMMAND_CAUSES = ['command-status', 'test-failed', 'test-output', 'work-ended-early'];

function callout(state, lines) {
  return lines?.some(Boolean) &&
      html('div', {class: `callout ${state}`}, lines.map(line => html('div', null, line)));
}

function describeMachine(machine) {
  if (!machine) return null;
  const parts = [
    plural(machine.cpus, 'CPU'),
    machine.nodes > 1 && plural(machine.nodes, 'node'),
    machine.llcs > 1 && `${machine.llcs} LLCs a node`,
    machine.threads > 1 && `${machine.threads} threads a core`,
    formatSize(machine.memory_bytes),
  ];
  return parts.filter(Boolean).join(', ');
}

function runFacts(cell, result) {
  const {kernel, freezes, host, trace, bpf_printk: printk} = result;
  const start = result.duration_us > 0 &&
      (result.reset    ? 'reset' :
           result.warm ? 'warm start' :
                         'cold start');
  const how =
      [result.accel, result.exact ? `seed ${result.exact.seed}` : result.icount && 'icount', start];
  return facts([
    ['kernel', kernel?.release ?? cell.kernel],
    ['scheduler', cell.scheduler],
    ['machine', describeMachine(result.machine)],
    ['accelerator', result.accel && how.filter(Boolean).join(', ')],
    ['started', cell.started],
    ['guest time', result.duration_us && formatDuration(result.duration_us)],
    ['wall time', formatDuration(result.wall_us)],
    [
      'freezes',
      freezes?.count &&
          `${formatNumber(freezes.count)}, median ${formatDuration(freezes.pause_us?.p50)}`
    ],
    ['vCPUs kept waiting', host?.vcpu_wait_share != null && formatShare(host.vcpu_wait_share)],
    [
      'bpf_printk lines',
      printk && `${formatNumber(printk.lines)}, ${formatNumber(printk.lost + printk.left_out)} lost`
    ],
    [
      'traced events',
      trace?.events != null && `${formatNumber(trace.events)}, ${formatNumber(trace.lost)} lost`
    ],
  ]);
}

function summaryCard(cell, run) {
  const href = run.trace?.split('/').map(encodeURIComponent).join('/');
  return card(
      'summary', null, runFacts(cell, run.result),
      run.result.reproduce &&
          [soft('To run it again:'), html('pre', {class: 'wrap'}, run.result.reproduce)],
      href &&
          html(
              'p', {class: 'soft'}, html('a', {href, download: ''}, 'perfetto.json'),
              ' has this run for the Perfetto trace viewer.'));
}

function describeBounds({min, max, unit}) {
  const format = formatterFor(unit, true);
  if (min != null && max != null) return `${format(min)} to ${format(max)}`;
  return min != null ? `at least ${format(min)}` : max != null ? `at most ${format(max)}` : '';
}

function expectationsCard({expectations, expectation_count}) {
  const columns = [
    {
      title: '',
      cell: item => badge(item.held ? 'pass' : 'fail', false, item.held ? 'held' : 'failed')
    },
    {
      title: 'expectation',
      key: item => item.text,
      cell: item => [item.text, item.reason && html('div', {class: 'soft'}, item.reason)],
    },
    {title: 'cgroup', key: item => item.cgroup, cell: item => item.cgroup},
    {title: 'measured', number: true, cell: item => formatterFor(item.unit, true)(item.value)},
    {title: '', cell: boundsBar},
    {title: 'bound', cell: describeBounds},
  ];
  return expectations.length > 0 &&
      card('expectations', 'Expectations', table(columns, expectations),
           expectation_count > expectations.length &&
               soft(`result.json has all ${formatNumber(expectation_count)}.`));
}

function postmortemCard(run) {
  const text = run.texts['postmortem.txt'], record = run.result?.postmortem;
  return (text || record) &&
      card('postmortem', 'Post-mortem', callout('fail', record?.diagnosis),
           text &&
               folded(
                   {open: !record?.diagnosis},
                   'Runqueues, tasks, stacks and all else that was captured',
                   () => html('pre', null, text)),
           record && !run.result.timeline &&
               html(
                   'p', {class: 'soft'}, 'To see which task ran on which CPU, run it again with ',
                   html('code', null, '--trace flight-recorder'), '.'),
           record?.snapshot &&
               html(
                   'p', {class: 'soft'}, 'To look further, in the run\'s folder: ',
                   html('code', null, `coldread inspect ${record.snapshot}`)));
}

function recordCards(result) {
  const records = [
    ['steps', 'Steps', result.steps?.map(({t_us, text}) => ({at_us: t_us, step: text}))],
    ['scheduler', 'Scheduler', result.scheduler],
    ['workers', 'Workers', result.workers],
    ['commands', 'Commands', result.commands?.map(({tests, metrics, ...command}) => command)],
    ['trace', 'Trace', result.trace],
    ['verify', 'Check against the guest\'s own figures', result.verify],
  ];
  const omitted = name => result.omitted?.[name] &&
      html('p', {class: 'soft'},
           `result.json has ${result.omitted[name]} more ${fieldTitle(name)}.`);
  return records.filter(([, , value]) => value && Object.keys(value).length > 0)
      .map(
          ([id, title, value]) => folded(
              {class: 'card', id, open: value.failed === true}, html('h2', null, title),
              () => [recordView(value), [id, ...Object.keys(value)].map(omitted)]));
}

function textCards(cell, texts, blame) {
  const files = [
    ['console', 'Console', 'console.log', blame === 'guest'],
    ['printk', 'bpf_printk', 'bpf-printk.log', false],
    ['runner', 'What coldread printed', 'runner.log', cell.state === 'broken'],
    ['scenario', 'Scenario', 'scenario.yaml', false],
  ];
  const textView = name =>
      name.endsWith('.log') ? logView(texts[name]) : html('pre', null, texts[name]);
  return files.filter(([, , name]) => texts[name])
      .map(
          ([id, title, name, open]) =>
              folded({class: 'card', id, open}, html('h2', null, title), () => textView(name)));
}

// Where to look for the cause: at the 'commands', at the 'metrics', or at the 'guest'. It is null
// for a run with no problem.
function blameOf(cell, run) {
  if (!isProblem(cell)) return null;
  const codes =
      run.result?.causes?.map(cause => cause.code).filter(code => code !== 'left-out') ?? [];
  const isJudged = code => code === 'expectation-failed';
  if (codes.length === 0 || !codes.every(code => isJudged(code) || COMMAND_CAUSES.includes(code)))
    return 'guest';
  const isReported = item => run.result.metric_info?.[item.metric]?.kind === 'reported';
  return run.expectations.every(item => item.held || isReported(item)) ? 'commands' : 'metrics';
}

// The cards that explain the verdict come first.
function runCards(cell, run, past) {
  const {result} = run, blame = blameOf(cell, run);
  const hasStall = result?.postmortem?.trigger?.startsWith('a task has waited');
  const hasFailed = (items, test) => items?.some(test) ?? false;
  const cards = {
    subtests: subtestsCard(cell, run, past),
    output: outputCard(
        run, !hasFailed(run.subtests, item => item.outcome === 'fail' && item.diagnostics)),
    expectations: result && expectationsCard(run),
    figures: result && figuresCard(run),
    nights: past && nightsCard(past, run),
    metrics: result && explorer(run),
    postmortem: (blame !== 'commands' || hasStall) && postmortemCard(run),
    timeline: result && timelineCard(run),
    summary: result && summaryCard(cell, run),
  };
  const first = [
    ...(blame === 'guest' || (blame === 'metrics' && hasStall) ? ['postmortem', 'timeline'] : []),
    hasFailed(run.subtests, item => item.outcome === 'fail') && 'subtests',
    'output',
    hasFailed(run.expectations, item => !item.held) && 'expectations',
    ...(blame === 'metrics' ? ['nights', 'metrics'] : []),
    'subtests',
    'expectations',
    'figures',
    'nights',
    'summary',
    'metrics',
    'timeline',
    'postmortem',
  ];
  return [
    [...new Set(first)].map(name => cards[name]),
    result && recordCards(result),
    textCards(cell, run.texts, blame),
  ];
}

function runView(cell, run, past) {
  const {result} = run;
  const reasons = result?.reasons?.length > 0 ? result.reasons : [cell.reason];
  const where = [
    cell.name !== cell.scenario && cell.name, cell.release, cell.started,
    cell.excused && 'allowed to fail'
  ];
  return [
    html('h1', null, badge(cell.state, cell.excused), cell.scenario),
    html('p', {class: 'soft'}, where.filter(Boolean).join(', ')),
    past?.record.story && row(trendBadge(past.record), past.record.story),
    callout(cell.state, reasons),
    callout('broken', cell.notes),
    runCards(cell, run, past),
  ];
}
