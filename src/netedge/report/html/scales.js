"use strict";
// Axes: where a value goes, where the ticks are, and how values are written.

const MINUTE = 6e4, DAY = 864e5, MONTH = 30.44 * DAY;
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const formatters = {}; // making one takes far longer than using it
const digits = (value, options) =>
  (formatters[JSON.stringify(options)] ??= new Intl.NumberFormat("en-US", { signDisplay: "negative", ...options })).format(value);
const decimals = (value, count) => digits(value, { minimumFractionDigits: count, maximumFractionDigits: count });

/** A value as a tooltip gives it. */
function written(value, unit) {
  if (unit === "text") return value;
  if (!Number.isFinite(value)) return "n/a";
  if (unit === "time") return new Date(value).toISOString().slice(0, value % DAY ? 16 : 10).replace("T", " ");
  if (unit === "percent") return decimals(100 * value, Math.abs(value) < 0.01 ? 2 : 1) + "%";
  const size = Math.abs(value);
  if (size >= 1e12) return value.toExponential(2);
  if (unit === "count" || size >= 1e4) return decimals(value, 0);
  return size >= 0.1 || !size ? decimals(value, 2) : digits(value, { maximumSignificantDigits: 3 });
}

function tickLabel(value, unit) {
  const shown = unit === "percent" ? 100 * value : value, size = Math.abs(shown);
  const notation = size >= 1e15 || (size && size < 1e-4) ? "scientific" : size >= 1e4 ? "compact" : "standard";
  return digits(shown, { maximumSignificantDigits: 6, notation }) + (unit === "percent" ? "%" : "");
}

function multiples(low, high, step) {
  const first = Math.ceil(low / step - 1e-9), count = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length: clamp(count, 0, 200) }, (_, index) => (first + index) * step);
}

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

function logTicks(low, high, count) {
  const decades = Math.log10(high / low);
  const powers = multiples(Math.floor(Math.log10(low)), Math.log10(high), Math.ceil(decades / count));
  return powers
    .flatMap((power) => (3 * decades <= count + 2 ? [1, 2, 5] : [1]).map((factor) => factor * 10 ** power))
    .filter((value) => value >= low && value <= high);
}

function timeTicks(low, high, count) {
  const least = (high - low) / count;
  const day = (date) => `${date.getUTCDate()} ${MONTHS[date.getUTCMonth()]}`;
  const step = [1, 5, 15, 60, 180, 360, 720, 1440, 2880, 10080, 20160].map((n) => n * MINUTE).find((n) => n >= least);
  if (step) {
    return multiples(low, high, step).map((at) => [at, at % DAY ? written(at, "time").slice(11) : day(new Date(at))]);
  }
  const months = [1, 2, 3, 6].find((n) => n * MONTH >= least && high - low < 42 * MONTH) ?? 12 * roundStep(Math.max(least / MONTH / 12, 1));
  const index = (at) => new Date(at).getUTCFullYear() * 12 + new Date(at).getUTCMonth();
  return multiples(index(low), index(high), months)
    .map((n) => [Date.UTC(Math.floor(n / 12), n % 12), n % 12 ? MONTHS[n % 12] : String(n / 12)])
    .filter(([at]) => at >= low);
}

/** [value, label] pairs, about `count` of them. */
function ticksOf(axis, [low, high], count) {
  if (axis.names.length) {
    const every = Math.ceil(axis.names.length / count);
    return axis.names.map((name, index) => [index, name]).filter(([index]) => index % every === 0);
  }
  if (axis.unit === "time") return timeTicks(low, high, count);
  const step = Math.max(roundStep((high - low) / count), axis.unit === "count" ? 1 : 0);
  const values = axis.log && high > 5 * low ? logTicks(low, high, count) : multiples(low, high, step);
  return values.map((value) => [value, tickLabel(value, axis.unit)]);
}

/** The range that an axis needs for some values, with a share of it to spare at each end. */
function domainOf(axis, values, spare) {
  if (axis.names.length) return [-0.5, axis.names.length - 0.5];
  let low = axis.zero ? 0 : Infinity, high = axis.zero ? 0 : -Infinity;
  for (const value of values) {
    if (Number.isFinite(value) && (!axis.log || value > 0)) [low, high] = [Math.min(low, value), Math.max(high, value)];
  }
  if (low > high) return [1, 2];
  if (axis.log) return [low / (high / low + 0.1) ** spare, high * (high / low + 0.1) ** spare];
  if (high - low <= 1e-6 * Math.abs(high) && (axis.unit !== "time" || low === high)) {
    const room = axis.unit === "time" ? DAY : Math.abs(high) / 10 || 1;
    return [low - room, high + room];
  }
  return [low && low - (high - low) * spare, high && high + (high - low) * spare];
}

/** From values to pixels; its `back` goes the other way. */
function scaleOf(axis, domain, from, to) {
  const [bend, unbend] = axis.log ? [Math.log, Math.exp] : [Number, Number];
  const [low, high] = domain.map(bend);
  const scale = (value) => from + ((bend(value) - low) / (high - low)) * (to - from);
  return Object.assign(scale, { from, to, back: (at) => unbend(low + ((at - from) / (to - from)) * (high - low)) });
}

/** The index of the last of the sorted values that is not above `value`, or 0. */
function lastUpTo(sorted, value) {
  let low = 0, high = sorted.length - 1;
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (sorted[middle] <= value) low = middle;
    else high = middle - 1;
  }
  return low;
}
