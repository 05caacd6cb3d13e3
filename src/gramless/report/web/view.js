// Which periods are in view and which is picked, and how a pointer or a keyboard changes that.

/** A view is never narrower than this many periods. */
const FEWEST_PERIODS = 5;
/** A pointer that moves fewer pixels than this while it is down has clicked, and not dragged. */
const DRAG_PIXELS = 8;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/**
 * The state that plots on one axis of time share. Periods go by their place in `periods`.
 * It sends the events "zoom", "pick" and "hover".
 */
class View extends EventTarget {
  constructor(periods, picked) {
    super();
    this.periods = periods;
    this.first = 0;
    this.last = periods.length - 1;
    this.picked = picked;
    /** The first and the last period under the pointer or its drag, or null. */
    this.hovered = null;
  }

  get count() {
    return this.last - this.first + 1;
  }

  /** Calls `listener` after each of some events, until `signal`. */
  on(events, listener, signal) {
    for (const event of events) this.addEventListener(event, listener, { signal });
  }

  /** Shows `count` periods from `first`, or the nearest range that there is. */
  zoom(first, count) {
    count = Math.min(Math.max(Math.round(count), FEWEST_PERIODS), this.periods.length);
    this.first = clamp(Math.round(first), 0, this.periods.length - count);
    this.last = this.first + count - 1;
    this.dispatchEvent(new Event("zoom"));
  }

  /** Shows `factor` times as many periods, round the picked one if that is in view. */
  zoomBy(factor) {
    const inView = this.first <= this.picked && this.picked <= this.last;
    const middle = inView ? this.picked : (this.first + this.last) / 2;
    this.zoom(middle - (this.count * factor - 1) / 2, this.count * factor);
  }

  showAll() {
    this.zoom(0, this.periods.length);
  }

  /** Picks a period, and moves the view just far enough to hold it. */
  pick(period) {
    this.picked = clamp(period, 0, this.periods.length - 1);
    const first = clamp(this.first, this.picked - this.count + 1, this.picked);
    if (first !== this.first) this.zoom(first, this.count);
    this.dispatchEvent(new Event("pick"));
  }

  hover(range) {
    this.hovered = range;
    this.dispatchEvent(new Event("hover"));
  }
}

/**
 * Makes an element, whose width spans the periods in view, a control for that view.
 *
 * `describe(period, event)` returns the lines that say what is at a period. It gets no event when
 * the keyboard picked it. `onClick(event)` is called after a click has picked a period.
 */
function makeSurface(element, view, { describe, onClick, signal }) {
  element.classList.add("surface");
  Object.assign(element, { tabIndex: 0, role: "slider" });
  markPeriods(element, view, signal);
  followPointer(element, view, describe, onClick);
  followKeys(element, view);

  function announce() {
    element.ariaValueMax = view.periods.length - 1;
    element.ariaValueNow = view.picked;
    element.ariaValueText = describe(view.picked).filter(Boolean).join(", ");
  }
  view.on(["pick"], announce, signal);
  announce();
}

function markPeriods(element, view, signal) {
  const [hover, pick] = ["hover", "pick"].map((className) => make("div", { className }));
  element.append(hover, pick);

  function place(mark, range) {
    mark.hidden = !range || range[1] < view.first || range[0] > view.last;
    if (mark.hidden) return;
    mark.style.left = `${(100 * (range[0] - view.first)) / view.count}%`;
    mark.style.width = `${(100 * (range[1] - range[0] + 1)) / view.count}%`;
  }
  function update() {
    place(hover, view.hovered);
    place(pick, [view.picked, view.picked]);
  }
  view.on(["zoom", "pick", "hover"], update, signal);
  update();
}

/** uPlot's own cursor follows only a mouse, and only on its own plots, so it isn't used. */
function followPointer(element, view, describe, onClick) {
  let down = null;

  function periodAt({ clientX }) {
    const { left, width } = element.getBoundingClientRect();
    const period = view.first + Math.floor((view.count * (clientX - left)) / width);
    return clamp(period, view.first, view.last);
  }
  const isDrag = (event) => down && Math.abs(event.clientX - down.clientX) >= DRAG_PIXELS;
  const dragged = (event) => [down, event].map(periodAt).sort((a, b) => a - b);

  function leave() {
    down = null;
    view.hover(null);
    hideTooltip();
  }

  element.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    down = event;
    element.setPointerCapture(event.pointerId);
  });
  element.addEventListener("pointermove", (event) => {
    const period = periodAt(event);
    view.hover(isDrag(event) ? dragged(event) : [period, period]);
    const range = view.hovered.map((end) => view.periods[end]).join(" to ");
    showTooltip(event, isDrag(event) ? [range] : describe(period, event));
  });
  element.addEventListener("pointerup", (event) => {
    if (isDrag(event)) {
      const [first, last] = dragged(event);
      view.zoom(first, last - first + 1);
    } else if (down) {
      view.pick(periodAt(event));
      onClick?.(event);
    }
    leave();
  });
  element.addEventListener("pointerleave", leave);
  element.addEventListener("pointercancel", leave);
  element.addEventListener("dblclick", () => view.showAll());
}

function followKeys(element, view) {
  onKeys(element, {
    ArrowLeft: () => view.pick(view.picked - 1),
    ArrowRight: () => view.pick(view.picked + 1),
    PageUp: () => view.pick(view.picked - Math.ceil(view.count / 10)),
    PageDown: () => view.pick(view.picked + Math.ceil(view.count / 10)),
    Home: () => view.pick(0),
    End: () => view.pick(view.periods.length - 1),
    "+": () => view.zoomBy(0.5),
    "=": () => view.zoomBy(0.5),
    "-": () => view.zoomBy(2),
    0: () => view.showAll(),
  });
}

/** Gives keys their actions within an element. The browser keeps its own shortcuts. */
function onKeys(element, actions) {
  element.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !actions[event.key]) return;
    event.preventDefault();
    actions[event.key]();
  });
}
