const ABSENT = '–';
const NUMBER_FORMATS =
    [0, 1, 2, 3].map(maximumFractionDigits => new Intl.NumberFormat('en', {maximumFractionDigits}));

function formatNumber(value) {
  if (value == null) return ABSENT;
  const size = Math.abs(value);
  if (size > 0 && size < 0.01) return String(Number(value.toPrecision(2)));
  return NUMBER_FORMATS[size >= 100 ? 0 : size >= 10 ? 1 : size >= 1 ? 2 : 3].format(value);
}

function formatScaled(value, units) {
  if (value == null) return ABSENT;
  const [unit, size] = units.find(([, least]) => Math.abs(value) >= least) ?? units.at(-1);
  return value === 0 ? '0' : `${formatNumber(value / size)} ${unit}`;
}

function formatDuration(us) {
  return formatScaled(us, [['min', 6e7], ['s', 1e6], ['ms', 1e3], ['µs', 1]]);
}

function formatSize(bytes) {
  return formatScaled(bytes, [['GiB', 2 ** 30], ['MiB', 2 ** 20], ['KiB', 1024], ['B', 1]]);
}

function formatShare(share) {
  return share == null ? ABSENT : `${NUMBER_FORMATS[1].format(share * 100)}%`;
}

function formatRate(rate) {
  return rate == null ? ABSENT : `${formatNumber(rate)}/s`;
}

// A unit that is not known here is a command's own, and is shown only if it is wanted.
function formatterFor(unit, withUnit) {
  const formatters = new Map([
    ['share', formatShare],
    ['us', formatDuration],
    ['ns', ns => formatDuration(ns == null ? ns : ns / 1000)],
    ['bytes', formatSize],
  ]);
  const own = value => value == null ? ABSENT : `${formatNumber(value)} ${unit}`;
  return formatters.get(unit) ?? (withUnit && unit ? own : formatNumber);
}

// A member of a result, whose name ends with its unit if it has one.
function formatField(name, value) {
  if (value == null) return ABSENT;
  if (Array.isArray(value)) return value.map(item => formatField(name, item)).join(', ');
  if (typeof value === 'object') {
    const unit = name.match(/_(us|ns|bytes)$/)?.[0] ?? '';
    const part = ([key, item]) =>
        `${fieldTitle(key)} ${formatField(key + (key === 'count' ? '' : unit), item)}`;
    return Object.entries(value).map(part).join(', ');
  }
  if (typeof value === 'boolean') return value ? 'yes' : 'no';
  if (typeof value === 'string' || /(^|_)(pid|tid|id|serial)$/.test(name)) return String(value);
  return formatterFor(name.split('_').at(-1))(value);
}

function plural(count, noun) {
  return `${formatNumber(count)} ${noun}${count === 1 ? '' : 's'}`;
}
