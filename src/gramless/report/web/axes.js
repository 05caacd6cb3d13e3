// The axes of the plots, as options for uPlot. Their ticks are the only numbers that scripts write.

const AXIS_FONT = '12px system-ui, -apple-system, "Segoe UI", sans-serif';
/** The width in pixels that a letter of a date needs, and that a number's axis takes. */
const LETTER_WIDTH = 7;
const AXIS_WIDTH = 58;
/** The lengths of "2026", "2026-03", "2026-03-23" and "2026-03-23 14:00". */
const DATE_LENGTHS = [4, 7, 10, 16];
const [MINUTE, HOUR, DAY] = [60, 3600, 86400];
/** It matches labels such as "0.01", "10,000", "1M" and "10 min". */
const POWER_OF_TEN = /^[0.]*1[0,]*(?![\d.])/;

function writeNumber(number) {
  const size = Math.abs(number);
  if (size >= 1e15 || (size > 0 && size < 1e-4))
    return Number(number.toPrecision(6)).toExponential();
  const notation = size >= 1e6 ? "compact" : "standard";
  const style = { notation, maximumSignificantDigits: 10, useGrouping: size >= 1e4 };
  return (number + 0).toLocaleString("en", style);
}

function writeDuration(seconds) {
  const units = [
    [DAY, "d"],
    [HOUR, "h"],
    [MINUTE, "min"],
    [1, "s"],
  ];
  const fits = ([length]) => Math.abs(seconds) >= length && (2 * seconds) % length === 0;
  const [length, name] = units.find(fits) ?? units.at(-1);
  return `${writeNumber(seconds / length)} ${name}`;
}

/** Returns the steps 1, 2, 5, 10, 20 and so on, from one power of ten to another. */
function roundSteps(least, most) {
  const powers = Array.from({ length: most - least + 1 }, (_, place) => least + place);
  return powers.flatMap((power) => [1, 2, 5].map((digit) => Number(`${digit}e${power}`)));
}

/** For each Unit of plots.py, how a tick is written, and the steps between ticks if not any. */
const UNITS = {
  number: { write: writeNumber },
  count: { write: writeNumber, steps: roundSteps(0, 14) },
  share: { write: (share) => `${writeNumber(100 * share)}%` },
  duration: {
    write: writeDuration,
    steps: [
      ...roundSteps(-6, 0),
      10,
      30,
      ...[1, 2, 5, 10, 30].map((step) => step * MINUTE),
      ...[1, 2, 3, 6, 12].map((step) => step * HOUR),
      ...roundSteps(0, 7).map((step) => step * DAY),
    ],
  },
};

function plainAxis(element) {
  const rule = () => styleOf(element, "rule");
  return {
    font: AXIS_FONT,
    gap: 3,
    stroke: () => styleOf(element, "muted"),
    grid: { stroke: rule, width: 1 },
    ticks: { stroke: rule, width: 1, size: 4 },
  };
}

/** Returns an axis of numbers, whose ticks lie at least `space` pixels apart. */
function numberAxis(element, unit, logarithmic, space) {
  const { write, steps } = UNITS[unit];
  const axis = { ...plainAxis(element), space, values: (_, ticks) => ticks.map(write) };
  if (!logarithmic) return steps ? { ...axis, incrs: steps } : axis;

  function splits(plot, which, low, high) {
    const room = Math.max((which ? plot.bbox.height : plot.bbox.width) / uPlot.pxRatio / space, 2);
    const round = steps ?? roundSteps(Math.floor(Math.log10(low)), Math.ceil(Math.log10(high)));
    const all = round.filter((tick) => low <= tick && tick <= high);
    const powers = all.filter((tick) => POWER_OF_TEN.test(write(tick)));
    const ticks = all.length > room && powers.length > 1 ? powers : all;
    return ticks.filter((_, place) => place % Math.ceil(ticks.length / room) === 0);
  }
  return { ...axis, splits, filter: (_, ticks) => ticks };
}

/**
 * Returns the periods in view that get a tick, and their labels.
 *
 * A label is the start of the period's own name, so it is always a date. The ticks are at the new
 * years, or if too few are in view at the new months, and so on.
 */
function dateTicks(view, width) {
  const { periods, first, last } = view;
  for (const length of DATE_LENGTHS) {
    const label = (period) => periods[period]?.slice(0, length);
    const isFinest = length >= periods[first].length || length === DATE_LENGTHS.at(-1);
    const labelWidth = LETTER_WIDTH * label(first).length;
    const margin = (view.count * labelWidth) / 2 / width; // A label mustn't stick out at the right.
    const starts = [];
    for (let period = first; period + margin <= last + 0.5; period++) {
      if (isFinest || (period > 0 && label(period) !== label(period - 1))) starts.push(period);
    }
    const room = Math.max(Math.floor(width / (labelWidth + 24)), 1);
    if (isFinest || starts.length >= Math.min(room, 4)) {
      const stride = Math.ceil(starts.length / room);
      const ticks = starts.filter((_, place) => (starts.length - 1 - place) % stride === 0);
      return { ticks, labels: ticks.map(label) };
    }
  }
}

function dateAxis(element, view) {
  const found = (plot) => dateTicks(view, plot.bbox.width / uPlot.pxRatio);
  return {
    ...plainAxis(element),
    size: 24,
    grid: { show: false },
    splits: (plot) => found(plot).ticks,
    values: (plot) => found(plot).labels,
  };
}

/** Returns the scale on which each period in view is one unit wide, with its tick in the middle. */
function dateScale(view) {
  return { time: false, range: () => [view.first - 0.5, view.last + 0.5] };
}
