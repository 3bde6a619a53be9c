// Everything on the page is built from nodes, never from markup, so any name stays text.

const PAGE_ROWS = 25;

// Spells out control characters, and those that could make one name look like another.
function visible(text) {
  const code = character => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return text.replace(/[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, code);
}

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === 'function')
      node.addEventListener(name, value);
    else if (value != null && value !== false)
      node.setAttribute(name, value);
  }
  return show(node, children);
}

// Replaces a node's children. Lists are flattened, and what is null or false is left out.
function show(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity))
    if (child != null && child !== false)
      node.append(typeof child === 'string' ? visible(child) : child);
  return node;
}

function html(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

function soft(...children) {
  return html('span', {class: 'soft'}, children);
}

function row(...children) {
  return html('div', {class: 'row'}, children);
}

function card(id, title, ...children) {
  return html('section', {class: 'card', id}, title && html('h2', null, title), children);
}

// Builds its content when it is first opened.
function folded(attributes, heading, build) {
  const body = html('div');
  const toggle = () => body.firstChild || show(body, build());
  if (attributes.open) toggle();
  return html('details', {...attributes, toggle}, html('summary', null, heading), body);
}

function badge(state, excused, text) {
  return html('span', {class: `badge ${state}${excused ? ' excused' : ''}`}, text ?? state);
}

function facts(pairs) {
  const fact = ([name, value]) =>
      html('div', null, html('dt', null, name), html('dd', null, value));
  return html('dl', {class: 'facts'}, pairs.filter(pair => pair[1]).map(fact));
}

function searchBox(label, value, changed) {
  const input = event => changed(event.target.value);
  return html('input', {type: 'search', placeholder: label, 'aria-label': label, value, input});
}

function matches(text, query) {
  return query.toLowerCase().split(/\s+/).every(word => text.toLowerCase().includes(word));
}

function toggleButton(text, pressed, click) {
  return html('button', {'aria-pressed': String(pressed), click}, text);
}

// Shows a page of items at a time, through draw(items).
function paged(items, draw) {
  const node = html('div');
  const turn = first => {
    const end = Math.min(first + PAGE_ROWS, items.length);
    const button = (text, to, disabled) => html('button', {disabled, click: () => turn(to)}, text);
    show(
        node, draw(items.slice(first, end)),
        items.length > PAGE_ROWS &&
            row(button('Previous', first - PAGE_ROWS, first === 0),
                button('Next', end, end === items.length),
                soft(`${first + 1} to ${end} of ${formatNumber(items.length)}`)));
  };
  turn(0);
  return node;
}

function compareKeys(a, b) {
  if (a == null || b == null) return (a == null) - (b == null);
  return typeof a === 'number' && typeof b === 'number' ?
      b - a :
      String(a).localeCompare(String(b), 'en', {numeric: true});
}

// A column is {title, cell(item), key(item) if it sorts, number if it aligns right}.
function table(columns, items) {
  const node = html('div');
  const style = column => ({class: column.number && 'number'});
  const line = item =>
      html('tr', null, columns.map(column => html('td', style(column), column.cell(item))));
  const sort = (by, sign) => {
    const heading = column => {
      const click = () => sort(column, column === by ? -sign : 1);
      const arrow = column !== by ? '' : (sign > 0) === !!by.number ? ' ▾' : ' ▴';
      return html(
          'th', style(column),
          column.key ? html('button', {class: 'bare', click}, column.title, arrow) : column.title);
    };
    const draw = page => html(
        'div', {class: 'scroll'},
        html(
            'table', null, html('thead', null, html('tr', null, columns.map(heading))),
            html('tbody', null, page.map(line))));
    const order = (a, b) => by ? sign * compareKeys(by.key(a), by.key(b)) : 0;
    show(node, paged([...items].sort(order), draw));
  };
  sort(null, 1);
  return node;
}

function numberColumn(title, key, format) {
  return {title, key, number: true, cell: item => format(key(item))};
}

function isRecord(value) {
  return value !== null && typeof value === 'object' && !Array.isArray(value);
}

function isRecordList(value) {
  return Array.isArray(value) && value.length > 0 && value.every(isRecord);
}

function fieldTitle(name) {
  return name.replace(/_(us|ns|bytes)$/, '').replaceAll('_', ' ');
}

function recordTable(records) {
  const names = [...new Set(records.flatMap(Object.keys))];
  const column = name => ({
    title: fieldTitle(name),
    key: record => record[name],
    number: records.some(record => typeof record[name] === 'number'),
    cell: record => formatField(name, record[name]),
  });
  return table(names.map(column), records);
}

function isBlock(value) {
  if (isRecord(value)) return Object.values(value).some(item => typeof item !== 'number');
  return isRecordList(value) || (typeof value === 'string' && /\n./.test(value));
}

// Any part of a result, so that what a new part of coldread records appears with no change here.
function recordView(value) {
  if (typeof value === 'string') return html('pre', null, value);
  if (isRecordList(value)) return recordTable(value);
  const fields = Object.entries(value);
  const fact = ([name, item]) => [fieldTitle(name), item != null && formatField(name, item)];
  const block = ([name, item]) => [html('h3', null, fieldTitle(name)), recordView(item)];
  return [
    facts(fields.filter(([, item]) => !isBlock(item)).map(fact)),
    fields.filter(([, item]) => isBlock(item)).map(block),
  ];
}
