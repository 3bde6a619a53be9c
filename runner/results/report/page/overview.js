const STATES = ['fail', 'broken', 'missing', 'pass', 'skip'];
const MARKS = {
  pass: '✓',
  fail: '✗',
  broken: '!',
  missing: '?',
  skip: '–'
};
const COLUMN_AXES = ['kernel', 'scheduler', 'topology'];

function isProblem(cell) {
  return cell.state !== 'pass' && cell.state !== 'skip';
}

function cellLink(cell) {
  return `#run=${encodeURIComponent(cell.name)}`;
}

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items)
    (groups.get(key(item)) ?? groups.set(key(item), []).get(key(item))).push(item);
  return groups;
}

function columnKey(cell) {
  return JSON.stringify(COLUMN_AXES.map(axis => cell[axis]));
}

// One cell for each column, with those of a kernel, and within it of a scheduler, side by side.
function columnsOf(cells, axes) {
  if (axes.length === 0) return [cells[0]];
  return [...groupBy(cells, cell => cell[axes[0]]).values()].flatMap(
      group => columnsOf(group, axes.slice(1)));
}

function headingRow(columns, axis) {
  const outer = COLUMN_AXES.slice(0, COLUMN_AXES.indexOf(axis) + 1);
  const spans = groupBy(columns, cell => JSON.stringify(outer.map(name => cell[name])));
  return html(
      'tr', null, html('th', null, soft(axis)),
      [...spans.values()].map(span => html('th', {colspan: span.length}, span[0][axis])));
}

function cellChip(cell, small) {
  const chip = badge(cell.state, cell.excused, small ? MARKS[cell.state] : cell.state);
  chip.classList.toggle('small', small);
  const when = [cell.started, cell.release].filter(Boolean).join(' on ');
  const title = [`${cell.name}: ${cell.state}`, when, cell.reason].filter(Boolean).join('\n');
  return html('a', {href: cellLink(cell), title, 'aria-label': title}, chip);
}

function gridView(cells) {
  const columns = columnsOf(cells, COLUMN_AXES);
  const axes = COLUMN_AXES.filter(axis => cells.some(cell => cell[axis] !== 'default'));
  const small = columns.length > 12 || cells.some(cell => cell.repeat > 1);
  const line = ([scenario, members]) => {
    const squares = groupBy(members, columnKey);
    const square = column =>
        html('td', null, squares.get(columnKey(column))?.map(cell => cellChip(cell, small)));
    return html('tr', null, html('th', null, scenario), columns.map(square));
  };
  return html(
      'div', {class: 'scroll grid'},
      html(
          'table', null, html('thead', null, axes.map(axis => headingRow(columns, axis))),
          html('tbody', null, [...groupBy(cells, cell => cell.scenario)].map(line))));
}

const RUN_COLUMNS = [
  {
    title: 'verdict',
    cell: cell => [badge(cell.state, cell.excused), cell.excused && soft(' allowed')]
  },
  {
    title: 'run',
    key: cell => cell.name,
    cell: cell => html('a', {href: cellLink(cell)}, cell.name)
  },
];

function reasonTable(cells) {
  const rank = cell => STATES.indexOf(cell.state) + (cell.excused ? STATES.length : 0);
  const reason = {
    title: 'reason',
    key: cell => cell.reason,
    cell: cell => cell.reason.split('\n')[0]
  };
  return table([...RUN_COLUMNS, reason], [...cells].sort((a, b) => rank(a) - rank(b)));
}

function notesTable(cells) {
  const notes = {title: 'notes', cell: cell => cell.notes.map(note => html('div', null, note))};
  return table([...RUN_COLUMNS, notes], cells);
}

function runsTable(cells) {
  const columns = [
    {title: 'started', key: cell => cell.started, cell: cell => cell.started},
    {title: 'kernel release', key: cell => cell.release, cell: cell => cell.release},
    cells.some(cell => cell.subtests) && {title: 'subtests', cell: cell => cell.subtests},
  ].filter(Boolean);
  return table([...RUN_COLUMNS, ...columns], cells);
}

function chosenCells(cells, filter) {
  const chosen = cells.filter(
      cell => (!filter.state || cell.state === filter.state) &&
          matches(`${cell.name} ${cell.reason}`, filter.query));
  if (chosen.length === 0) return card('verdicts', null, soft('No run matches.'));
  const problems = chosen.filter(isProblem), skipped = chosen.filter(cell => cell.state === 'skip');
  const noted = chosen.filter(cell => cell.notes.length > 0);
  return [
    card('verdicts', 'Verdicts', gridView(chosen)),
    problems.length > 0 && card('problems', 'What went wrong', reasonTable(problems)),
    noted.length > 0 && card('notes', 'Warnings and stopped commands', notesTable(noted)),
    skipped.length > 0 &&
        folded(
            {class: 'card', id: 'skipped'}, html('h2', null, 'Skipped'),
            () => reasonTable(skipped)),
    card('runs', 'When each ran', runsTable(chosen)),
  ];
}

// The filter, {state, query}, belongs to the caller, so that it lasts while a run is looked at.
function overview(index, filter) {
  const byState = groupBy(index.cells, cell => cell.state);
  const states = STATES.filter(state => byState.has(state));
  const excused = index.cells.filter(cell => cell.excused).length;
  const wall = index.cells.reduce((sum, cell) => sum + cell.wall_us, 0);
  const buttons = row(), body = html('div');
  const update = change => {
    Object.assign(filter, change);
    const button = state => toggleButton(
        `${MARKS[state]} ${byState.get(state).length} ${state}`, filter.state === state,
        () => update({state: filter.state === state ? null : state}));
    show(buttons, states.map(button));
    show(body, chosenCells(index.cells, filter));
  };
  update({});
  const part = state => html('span', {class: state, style: `flex:${byState.get(state).length}`});
  return [
    html('h1', null, badge(index.verdict), index.title ?? 'Results'),
    html(
        'p', {class: 'soft'},
        `${plural(index.cells.length, 'run')}, ${formatDuration(wall)} in all`,
        excused > 0 && `; ${excused} allowed to fail`),
    html('p', {class: 'soft'}, index.kernels.map(line => html('div', null, line))),
    html('div', {class: 'tally'}, states.map(part)),
    index.history && [newsCard(index.history), everyTestCard(index.history)],
    row(buttons, html('span', {class: 'spacer'}),
        searchBox('Filter by name or reason', filter.query, query => update({query}))),
    body,
  ];
}
