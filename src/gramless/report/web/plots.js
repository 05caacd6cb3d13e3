// A statistic over time, and a pair of histograms. uPlot draws both.

/** Draws a plot that fills `element`, and keeps it so until `signal`. */
function drawPlot(element, options, data, signal) {
  const size = () => ({ width: element.clientWidth, height: element.clientHeight });
  const bare = { legend: { show: false }, cursor: { show: false } };
  const plot = new uPlot({ ...bare, ...size(), ...options }, data, element);
  keepDrawn(element, () => plot.setSize(size()), signal);
  signal?.addEventListener("abort", () => plot.destroy());
  return plot;
}

/** Returns the range of a vertical axis, with a little room beyond the values. */
function paddedRange(low, high, { unit, logarithmic }) {
  if (low === null) return logarithmic ? [1, 10] : [0, 1];
  if (logarithmic) {
    const factor = Math.max((high / low) ** 0.08, 1.1);
    return [low / factor, high * factor];
  }
  const room = (high - low) * 0.08 || (unit === "share" ? 0.02 : Math.abs(high) / 10 || 1);
  const [least, most] = { share: [0, Math.max(high, 1)], count: [0, Infinity] }[unit] ?? [
    -Infinity,
    Infinity,
  ];
  // What no value can pass gets less room, so that no tick lies beyond it.
  return [
    Math.max(low - room, Math.min(least, low) - room / 3),
    Math.min(high + room, most + room / 3),
  ];
}

/** Tints the periods that are expected or in an incident, and dots those outside the band. */
function markShades(plot, view, { values, low, high, shades }, element) {
  const { ctx: context, bbox: box } = plot;
  const colours = [0, 1, 2, 3, 4, 5].map((shade) => styleOf(element, `shade-${shade}`));
  const line = styleOf(element, "side-0");
  const left = (period) => Math.round(plot.valToPos(period - 0.5, "x", true));
  const radius = uPlot.pxRatio * clamp(box.width / uPlot.pxRatio / view.count / 2, 2, 3.5);
  context.save();
  for (let period = view.first; period <= view.last; period++) {
    const shade = Number(shades[period]);
    const isMarked = shade >= SHADE.EXPECTED;
    if (isMarked) {
      context.globalAlpha = 0.22;
      context.fillStyle = colours[Math.min(shade, SHADE.ONGOING)];
      context.fillRect(left(period), box.top, left(period + 1) - left(period), box.height);
    }
    // A value without neighbours is on no line, so it needs a dot as well.
    const isAlone = (values[period - 1] ?? values[period + 1] ?? null) === null;
    const isOutside = values[period] < low[period] || values[period] > high[period];
    const isOff = isMarked && low[period] !== null && isOutside;
    if (values[period] !== null && (isOff || isAlone)) {
      context.globalAlpha = 1;
      context.fillStyle = isOff && shade >= SHADE.ONGOING ? colours[SHADE.ALARM] : line;
      context.beginPath();
      const [x, y] = [plot.valToPos(period, "x", true), plot.valToPos(values[period], "y", true)];
      context.arc(x, y, radius, 0, 2 * Math.PI);
      context.fill();
    }
  }
  context.restore();
}

/**
 * Adds a trace to `parent`: its figures for the picked period, and its plot. `indent` returns how
 * many pixels lie left of the first period. It resolves to the element that holds the figures.
 */
async function drawTrace(parent, trace, view, { indent = () => AXIS_WIDTH, signal } = {}) {
  const [figure, remark] = [make("b"), make("span", { className: "muted" })];
  const readout = make(
    "div",
    { className: "readout" },
    make("span", {}, trace.label),
    figure,
    remark,
  );
  const canvas = make("div", { className: "canvas" });
  parent.append(make("div", { className: "trace" }, readout, canvas));
  const points = await unpack(trace.points);
  if (signal?.aborted) return readout;

  const colour = (name) => () => styleOf(canvas, name);
  const end = {
    stroke: colour(trace.dashed ? "side-1" : "band"),
    dash: trace.dashed ? [5, 4] : [],
    points: { show: false },
  };
  const options = {
    padding: [6, 0, 0, 0],
    scales: {
      x: dateScale(view),
      y: {
        distr: trace.logarithmic ? 3 : 1,
        range: (_, low, high) => paddedRange(low, high, trace),
      },
    },
    axes: [
      dateAxis(canvas, view),
      { ...numberAxis(canvas, trace.unit, trace.logarithmic, 24), size: () => indent() },
    ],
    series: [
      {},
      end,
      end,
      {
        stroke: colour("side-0"),
        width: 1.5,
        points: { size: 4, fill: colour("side-0"), space: 14 },
      },
    ],
    bands: [{ series: [1, 2], fill: colour("band") }],
    hooks: { draw: [(plot) => markShades(plot, view, points, canvas)] },
  };
  const data = [view.periods.map((_, period) => period), points.high, points.low, points.values];
  const plot = drawPlot(canvas, options, data, signal);
  const follow = () => plot.setScale("x", { min: view.first - 0.5, max: view.last + 0.5 });
  view.on(["zoom"], follow, signal);
  follow();

  const figureAt = (period) => points.figures[period] || "no value";
  const describe = (period) => [
    view.periods[period],
    `${trace.label}: ${figureAt(period)}`,
    points.remarks[period],
  ];
  plot.over.ariaLabel = `Plot of ${trace.label}`;
  makeSurface(plot.over, view, { describe, signal });

  function read() {
    figure.textContent = figureAt(view.picked);
    remark.textContent = [`on ${view.periods[view.picked]}`, points.remarks[view.picked]]
      .filter(Boolean)
      .join(", ");
  }
  view.on(["pick"], read, signal);
  read();
  return readout;
}

/** Draws a TimePlot of plots.py, which has a view of its own. */
async function startTimePlot(element) {
  await shown(element);
  const { periods, trace, picked } = dataOf(element);
  const view = new View(await unpack(periods), picked);
  const reset = make("button", { hidden: true, onclick: () => view.showAll() }, "Show all");
  view.on(["zoom"], () => (reset.hidden = view.count === view.periods.length));
  (await drawTrace(element, trace, view)).append(reset);
}

/** Draws a HistogramPlot of plots.py. */
async function startHistograms(element) {
  await shown(element);
  const { edges, shares, bins, figures, unit, logarithmic } = dataOf(element);
  const canvas = make("div", { className: "canvas" });
  element.append(canvas);
  const side = (place) => ({
    stroke: () => styleOf(canvas, `side-${place}`),
    fill: () => `${styleOf(canvas, `side-${place}`)}38`,
    width: 1.5,
    paths: uPlot.paths.stepped({ align: 1 }),
    points: { show: false },
  });
  const options = {
    padding: [6, 18, 0, 0],
    scales: {
      x: { time: false, distr: logarithmic ? 3 : 1, range: () => [edges[0], edges.at(-1)] },
      y: { range: (_plot, _low, high) => [0, 1.05 * high] },
    },
    axes: [
      { ...numberAxis(canvas, unit, logarithmic, 60), size: 24, grid: { show: false } },
      { ...numberAxis(canvas, "share", false, 30), size: 44 },
    ],
    series: [{}, side(0), side(1)],
  };
  // A step runs to the next point, so the last bin needs one more.
  const plot = drawPlot(canvas, options, [edges, ...shares.map((own) => [...own, own.at(-1)])]);

  const describe = (bin) => [bins[bin], ...figures.map((own) => own[bin])];
  plot.over.ariaLabel = "Histograms of the values on both sides";
  followBins(plot.over, bins.length, describe);
}

/** Shows the figures of the bin that a pointer or a key leads to. Bins are drawn equally wide. */
function followBins(element, count, describe) {
  const mark = make("div", { className: "hover", hidden: true });
  let current = 0;
  element.append(mark);
  element.classList.add("surface");
  Object.assign(element, { tabIndex: 0, role: "slider", ariaValueMax: count - 1, ariaValueNow: 0 });

  function show(bin) {
    current = clamp(bin, 0, count - 1);
    mark.hidden = false;
    Object.assign(mark.style, { left: `${(100 * current) / count}%`, width: `${100 / count}%` });
    Object.assign(element, { ariaValueNow: current, ariaValueText: describe(current).join(", ") });
    const { right, top } = mark.getBoundingClientRect();
    showTooltip({ target: element, clientX: right, clientY: top + 20 }, describe(current));
  }
  function showAt({ clientX }) {
    const { left, width } = element.getBoundingClientRect();
    show(Math.floor((count * (clientX - left)) / width));
  }
  function hide() {
    mark.hidden = true;
    hideTooltip();
  }

  element.addEventListener("pointermove", showAt);
  element.addEventListener("click", showAt); // A finger has left before it clicks.
  element.addEventListener("pointerleave", hide);
  element.addEventListener("blur", hide);
  onKeys(element, { ArrowLeft: () => show(current - 1), ArrowRight: () => show(current + 1) });
}
