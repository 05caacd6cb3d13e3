// An Explorer of plots.py: lanes of coloured periods, and the plots of the lane that is chosen.

/** Periods are drawn with gaps between them once each is this many pixels wide. */
const PIXELS_FOR_GAPS = 6;
/** An episode is shown with at least this many periods on either side. */
const PERIODS_AROUND = 14;

/** Paints the periods in view on a canvas. Where several share a cell, the worst shows. */
function paintLane(canvas, shades, view, width, colours) {
  Object.assign(canvas, { width: Math.round(width * devicePixelRatio), height: 1 });
  const context = canvas.getContext("2d");
  // A cell is at least two pixels wide, so that a lone alarm among thousands of periods shows.
  const cells = Math.min(view.count, Math.floor(width / 2));
  const gap = width / cells >= PIXELS_FOR_GAPS ? Math.round(devicePixelRatio) : 0;
  const start = (cell) => view.first + Math.round((cell * view.count) / cells);
  const left = (cell) => Math.round((cell * canvas.width) / cells);
  for (let cell = 0; cell < cells; cell++) {
    context.fillStyle = colours[Math.max(...shades.slice(start(cell), start(cell + 1)))];
    context.fillRect(left(cell), 0, left(cell + 1) - left(cell) - gap, 1);
  }
}

class Explorer {
  constructor(element) {
    this.element = element;
    const { periods, picked, overall, lanes, episodes, key } = dataOf(element);
    const rows = element.querySelectorAll(".lanes .lane");
    this.view = new View(periods, picked);
    this.overall = { ...overall, row: this.find(".overall .lane") };
    this.lanes = lanes.map((lane, place) => ({ ...lane, row: rows[place] }));
    this.episodes = episodes.map((one) => ({ ...one, lanes: one.lanes.map((k) => this.lanes[k]) }));
    this.key = key;
    /** The lane whose plots are shown, and what removes them again. */
    this.chosen = null;
    this.plots = new AbortController();
    this.ready = shown(element).then(() => this.start());
    this.linkEpisodes();
  }

  find(selector) {
    return this.element.querySelector(selector);
  }

  /** The lanes that the search has left. */
  get matching() {
    return this.lanes.filter((lane) => !lane.row.hidden);
  }

  /** The pixels that the names of the lanes take. */
  get indent() {
    return parseFloat(styleOf(this.element, "names"));
  }

  start() {
    this.startDates();
    this.startLanes();
    this.startToolbar();
    this.view.on(["pick"], () => this.describePicked());
    this.describePicked();
    this.search("");
    addEventListener("hashchange", () => this.followAddress());
    this.followAddress();
  }

  startDates() {
    const { view } = this;
    const element = this.find(".dates");
    const options = {
      padding: [0, 0, 0, () => this.indent],
      scales: { x: dateScale(view) },
      axes: [{ ...dateAxis(element, view), side: 0 }, { show: false }],
      series: [{}, { show: false }],
    };
    const places = view.periods.map((_, period) => period);
    const plot = drawPlot(element, options, [places, places]);
    const follow = () => plot.setScale("x", { min: view.first - 0.5, max: view.last + 0.5 });
    view.on(["zoom"], follow);
    follow();
  }

  startLanes() {
    const { view, overall } = this;
    const [strip, cover] = [this.find(".overall .cells"), this.find(".cover")];
    strip.ariaLabel = overall.name;
    makeSurface(strip, view, { describe: (period) => this.describe(overall, period) });

    const laneAt = ({ clientY }) => {
      const { top, height } = cover.getBoundingClientRect();
      const lanes = this.matching;
      return lanes[
        clamp(Math.floor((lanes.length * (clientY - top)) / height), 0, lanes.length - 1)
      ];
    };
    makeSurface(cover, view, {
      describe: (period, event) =>
        this.describe(event ? laneAt(event) : (this.chosen ?? overall), period),
      onClick: (event) => this.choose(laneAt(event)),
    });
    for (const element of [cover, this.find("[type=search]")]) {
      onKeys(element, {
        ArrowUp: () => this.chooseNext(-1),
        ArrowDown: () => this.chooseNext(1),
        Enter: () => this.chosen.row.hidden || this.chosen.row.querySelector("a").click(),
      });
    }
    for (const lane of this.lanes.filter((one) => !one.elsewhere)) {
      lane.row.querySelector("a").addEventListener("click", (event) => {
        event.preventDefault(); // Following the link would scroll the page.
        this.choose(lane);
      });
    }
    view.on(["zoom"], () => this.paint());
    keepDrawn(strip, () => this.paint());
  }

  startToolbar() {
    const { view } = this;
    this.find("[type=search]").addEventListener("input", ({ target }) => this.search(target.value));

    const field = this.find(".period");
    const showPicked = () =>
      Object.assign(field, { value: view.periods[view.picked], ariaInvalid: false });
    field.addEventListener("input", () => {
      const period = view.periods.findIndex((name) => name.startsWith(field.value.trim()));
      field.ariaInvalid = period < 0;
      if (period >= 0) view.pick(period);
    });
    field.addEventListener("focus", () => field.select());
    field.addEventListener("blur", showPicked);
    view.on(["pick"], () => document.activeElement === field || showPicked());
    showPicked();

    for (const button of this.element.querySelectorAll(".toolbar button")) {
      const { step, zoom, latest } = button.dataset;
      button.addEventListener("click", () => {
        if (step) view.pick(view.picked + Number(step));
        if (zoom) view.zoomBy(Number(zoom));
        if (latest) view.zoom(view.periods.length - latest, latest);
      });
    }
  }

  /** Gives the card of each episode, if it stands beside the explorer, a way back to it. */
  linkEpisodes() {
    const page = this.element.closest(".subpage, .gramless");
    for (const episode of this.episodes) {
      const card = page.querySelector(`.card[id="${episode.address.slice(1)}"]`);
      if (card?.closest(".subpage, .gramless") !== page) continue;
      const onclick = () => this.ready.then(() => this.showEpisode(episode));
      card.querySelector("header").append(make("button", { onclick }, "Show on the timeline"));
    }
  }

  showEpisode({ first, last, lanes }) {
    const around = Math.max(last - first, PERIODS_AROUND);
    this.view.zoom(first - around, last - first + 1 + 2 * around);
    this.view.pick(first);
    this.reveal(lanes[0] ?? this.chosen);
    this.find(".cover").focus({ preventScroll: true });
  }

  /** Chooses the lane that the page's address names, if it names one. */
  followAddress() {
    const lane = this.lanes.find(({ row }) => row.matches(":target"));
    if (lane) this.reveal(lane);
  }

  /** Chooses a lane whatever was searched for, and scrolls to the explorer. */
  reveal(lane) {
    this.find("[type=search]").value = "";
    this.search("");
    this.choose(lane);
    this.element.scrollIntoView();
  }

  /** Shows the lanes whose names have every word of `text`, and chooses one of them. */
  search(text) {
    const words = text.toLowerCase().split(/\s+/).filter(Boolean);
    for (const { name, listed, row } of this.lanes) {
      row.hidden = words.length
        ? !words.every((word) => name.toLowerCase().includes(word))
        : !listed;
    }
    const lanes = this.matching;
    const exact = lanes.find(({ name }) => name.toLowerCase() === words.join(" "));
    this.find(".no-match").hidden = lanes.length > 0;
    if (lanes.length) this.choose(exact ?? (lanes.includes(this.chosen) ? this.chosen : lanes[0]));
    this.paint();
  }

  chooseNext(step) {
    const lanes = this.matching;
    const next = lanes[lanes.indexOf(this.chosen) + step];
    if (next) this.choose(next);
  }

  choose(lane) {
    const list = this.find(".lanes");
    const { offsetTop, offsetHeight } = lane.row;
    list.scrollTop = clamp(list.scrollTop, offsetTop + offsetHeight - list.clientHeight, offsetTop);
    if (lane === this.chosen) return;
    this.chosen?.row.removeAttribute("aria-current");
    lane.row.setAttribute("aria-current", "true");
    this.chosen = lane;

    this.plots.abort();
    this.plots = new AbortController();
    const panel = this.find(".chosen");
    const { href } = lane.row.querySelector("a");
    const title = lane.elsewhere ? make("a", { href }, `${lane.name} →`) : lane.name;
    panel.replaceChildren(make("h3", {}, title), make("p", { className: "muted" }));
    for (const trace of lane.traces) {
      drawTrace(panel, trace, this.view, { indent: () => this.indent, signal: this.plots.signal });
    }
    this.view.dispatchEvent(new Event("pick")); // What is said of the picked period has changed.
  }

  paint() {
    const width = this.find(".overall .cells").clientWidth;
    const colours = [0, 1, 2, 3, 4, 5].map((shade) => styleOf(this.element, `shade-${shade}`));
    for (const { row, shades } of [this.overall, ...this.matching]) {
      paintLane(row.querySelector("canvas"), shades, this.view, width, colours);
    }
  }

  episodesAt(period) {
    return this.episodes.filter(({ first, last }) => first <= period && period <= last);
  }

  /** Returns the lines that say how a lane stood in a period. */
  describe(lane, period) {
    const note = lane.notes[period] || this.key[lane.shades[period]];
    const own = this.episodesAt(period).filter(({ lanes }) => lanes.includes(lane));
    const said = lane === this.overall ? note : `${lane.name}: ${note}`;
    return [this.view.periods[period], said, ...own.map(({ text }) => text)];
  }

  describePicked() {
    const { picked, periods } = this.view;
    const link = ({ address, text }) => make("p", {}, make("a", { href: address }, text));
    this.find(".picked").replaceChildren(
      make("p", {}, make("b", {}, periods[picked]), ` ${this.overall.notes[picked]}`),
      ...this.episodesAt(picked).map(link),
    );
    if (this.chosen) this.find(".chosen > p").textContent = this.chosen.notes[picked] ?? "";
  }
}
