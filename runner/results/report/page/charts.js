const PLOT = {
  height: 290,
  left: 70,
  right: 24,
  top: 22,
  bottom: 32
};

function plotWidth() {
  return Math.max(document.getElementById('view').clientWidth - 86, 280);
}

function highest(values) {
  return values.reduce((most, value) => Math.max(most, value ?? 0), 0);
}

// Round values that cover 0 (or low, if that is negative) to high.
function ticks(low, high, count) {
  const rough = (high - low || 1) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 2.5, 5, 10].find(multiple => multiple * power >= rough * 0.999);
  const first = Math.floor(low / step), last = Math.max(Math.ceil(high / step - 1e-6), first + 1);
  return Array.from({length: last - first + 1}, (_, i) => (first + i) * step);
}

function scale(from, to, start, end) {
  return value => start + (value - from) / (to - from || 1) * (end - start);
}

// A figure holds for the whole interval that it was measured over, so curves are drawn as steps.
function stepPath(times, values, x, y, floor) {
  let path = '';
  values.forEach((value, i) => {
    if (value == null) return;
    const level = y(value).toFixed(1), start = x(times[i - 1] ?? 0).toFixed(1);
    if (values[i - 1] == null) path += `M${start} ${floor ?? level}`;
    path += `V${level}H${x(times[i]).toFixed(1)}`;
    if (floor != null && values[i + 1] == null) path += `V${floor}Z`;
  });
  return path;
}

function sparkline(times, values, top) {
  const width = 220, height = 20;
  const x = scale(0, times.at(-1), 0, width), y = scale(0, top, height - 1, 1);
  const path = floor => stepPath(times, values ?? [], x, y, floor);
  return svg(
      'svg', {width, height, 'aria-hidden': 'true'}, svg('path', {class: 'area', d: path(height)}),
      svg('path', {d: path(null), fill: 'none', stroke: 'var(--c0)'}));
}

function phaseBands(phases, x) {
  const height = PLOT.height - PLOT.bottom;
  return phases.map((phase, i) => {
    const left = x(phase.start_us), width = Math.max(x(phase.end_us) - left, 0);
    const fits = width > phase.name.length * 7 + 8;
    return svg(
        'g', null, svg('title', null, `phase ${phase.name}`),
        i % 2 === 1 && svg('rect', {class: 'band', x: left, y: 0, width, height}),
        fits && svg('text', {class: 'phase', x: left + 5, y: 14}, phase.name));
  });
}

function stepMarks(steps, x) {
  const base = PLOT.height - PLOT.bottom;
  const places = [...new Set(steps.map(step => Math.round(x(step.t_us))))];
  return places.map(
      at =>
          [places.length <= 30 &&
               svg('line', {class: 'step', x1: at, x2: at, y1: PLOT.top, y2: base}),
           svg('path', {class: 'mark', d: `M${at} ${base + 1}l4 7h-8z`})]);
}

function axes(levels, end, x, y, format) {
  const level = value =>
      [svg('line', {class: 'rule', x1: x(0), x2: x(end), y1: y(value), y2: y(value)}),
       svg('text', {x: x(0) - 8, y: y(value) + 4, 'text-anchor': 'end'}, format(value)),
  ];
  const time = us =>
      svg('text', {x: x(us), y: PLOT.height - 8, 'text-anchor': 'middle'},
          formatScaled(us, [['s', 1e6]]));
  const times = ticks(0, end, Math.max((x(end) - x(0)) / 110, 2)).filter(us => us <= end);
  return [levels.map(level), times.map(time)];
}

function swatch(colour) {
  return html('span', {class: 'swatch', style: `background:${colour}`});
}

function tipContent({times, lines, steps, format}, point) {
  const start = times[point - 1] ?? 0;
  const here = steps.filter(step => step.t_us >= start && step.t_us < times[point]);
  const reading = line => html(
      'div', null, swatch(line.colour), html('b', null, format(line.values[point])), ' ',
      line.name);
  return [
    soft(`${formatDuration(start)} to ${formatDuration(times[point])}`),
    lines.map(reading),
    here.slice(0, 5).map(step => html('div', null, `▲ ${step.text}`)),
    here.length > 5 && soft(`and ${plural(here.length - 5, 'more step')}`),
  ];
}

// A chart is {times, lines: [{name, colour, values}], phases, steps, format, label, width}.
function timeChart(chart) {
  const {times, lines, width} = chart;
  const values = lines.flatMap(line => line.values);
  const levels = ticks(-highest(values.map(value => -value)), highest(values), 4);
  const end = times.at(-1), base = PLOT.height - PLOT.bottom;
  const x = scale(0, end, PLOT.left, width - PLOT.right);
  const y = scale(levels[0], levels.at(-1), base, PLOT.top);
  const cursor = svg('line', {class: 'cursor', y1: PLOT.top, y2: base, x1: -5, x2: -5});
  const tip = html('div', {class: 'tip', hidden: true});

  const pointermove = event => {
    const at = event.clientX - event.currentTarget.getBoundingClientRect().left;
    const point = times.findIndex(time => x(time) >= at);
    tip.hidden = point < 0 || at < PLOT.left;
    fill(cursor, {x1: tip.hidden ? -5 : at, x2: tip.hidden ? -5 : at}, []);
    const style = at < width / 2 ? `left:${at + 14}px` : `right:${width - at + 14}px`;
    if (!tip.hidden) fill(tip, {style}, tipContent(chart, point));
  };
  const pointerleave = () => {
    tip.hidden = true;
    fill(cursor, {x1: -5, x2: -5}, []);
  };
  const curve = line =>
      svg('path', {class: 'curve', stroke: line.colour, d: stepPath(times, line.values, x, y)});
  return html(
      'div', {class: 'plot', pointermove, pointerleave},
      svg('svg', {width, height: PLOT.height, role: 'img', 'aria-label': chart.label},
          phaseBands(chart.phases, x), axes(levels, end, x, y, chart.format),
          stepMarks(chart.steps, x), lines.map(curve), cursor),
      tip);
}

// Where a value lies, against the range that it was expected in.
function boundsBar({value, min, max, unit, held}) {
  if (min == null && max == null) return null;
  const known = [value, min, max].filter(number => number != null);
  const low = Math.min(0, ...known);
  const high = unit === 'share' ? Math.max(1, ...known) : Math.max(...known) * 1.2 || 1;
  const x = scale(low, high, 7, 193);
  const bar = (style, from, to) =>
      svg('rect',
          {class: style, x: x(from), y: 4, width: Math.max(x(to) - x(from), 2), height: 8, rx: 2});
  return svg(
      'svg', {width: 200, height: 16, class: held ? 'pass' : 'fail'}, bar('track', low, high),
      bar('allowed', min ?? low, max ?? high),
      value != null && svg('circle', {class: 'value', cx: x(value), cy: 8, r: 5.5}));
}

// Buckets are [from_us, to_us, count], drawn on a logarithmic axis.
function histogramChart(buckets) {
  const width = 440, base = 80;
  const log = us => Math.log10(Math.max(us, 0.001));
  const low = Math.floor(log(buckets[0][0])), high = Math.ceil(log(buckets.at(-1)[1]));
  const x = scale(low, high, 24, width - 24);
  const y = scale(0, highest(buckets.map(bucket => bucket[2])), 1, base - 4);
  const bar = ([from, to, count]) =>
      svg('rect', {
        class: 'bucket',
        x: x(log(from)),
        y: base - y(count),
        width: Math.max(x(log(to)) - x(log(from)) - 0.6, 1),
        height: y(count),
      },
          svg('title', null, `${formatDuration(from)} to ${formatDuration(to)}: ${count}`));
  const tick = (_, i) =>
      svg('text', {x: x(low + i), y: base + 14, 'text-anchor': 'middle'},
          formatDuration(10 ** (low + i)));
  return svg(
      'svg', {width, height: base + 20, class: 'histogram'},
      svg('line', {class: 'rule', x1: x(low), x2: x(high), y1: base, y2: base}), buckets.map(bar),
      Array.from({length: high - low + 1}, tick));
}

// Rows are {name, shares}, with a share for each CPU.
function heatMap(rows) {
  const cpus = rows[0].shares.map((_, cpu) => cpu), dense = cpus.length > 16;
  const top = highest(rows.flatMap(item => item.shares)) || 1;
  const square = (name, share, cpu) => html(
      'td', {
        title: `${name} on CPU ${cpu}: ${formatShare(share)}`,
        style: `background:color-mix(in srgb, var(--heat) ${
            Math.round(share / top * 85)}%, var(--sunk))`,
      },
      !dense && share >= 0.0005 && formatShare(share));
  const line = ({name, shares}) => html(
      'tr', null, html('th', null, name), shares.map((share, cpu) => square(name, share, cpu)));
  const heading = cpu => html('th', null, dense ? String(cpu) : `CPU ${cpu}`);
  const draw = page => html(
      'div', {class: `scroll heat${dense ? ' dense' : ''}`},
      html(
          'table', null, html('thead', null, html('tr', null, html('th'), cpus.map(heading))),
          html('tbody', null, page.map(line))));
  return paged(rows, draw);
}
