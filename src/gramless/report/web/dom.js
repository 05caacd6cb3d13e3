// What the plots need of the browser. Users' text only ever enters the page as a text node.

/** The members of Shade, in plots.py, that the scripts tell apart. */
const SHADE = { EXPECTED: 3, ONGOING: 4, ALARM: 5 };
const DARK_MODE = matchMedia("(prefers-color-scheme: dark)");

/** Returns a new element with some properties, and with children that are nodes or text. */
function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Returns the JSON that embedding.py wrote for an element. */
function dataOf(element) {
  return JSON.parse(element.querySelector(":scope > script").textContent);
}

/** Undoes `_packed` of embedding.py. */
function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

/** Returns a variable of the style sheets, such as a colour, as it is now at an element. */
function styleOf(element, name) {
  return getComputedStyle(element).getPropertyValue(`--${name}`).trim();
}

/** Resolves once an element has a width. One that is folded away or on a subpage has none yet. */
function shown(element) {
  return new Promise((resolve) => {
    new ResizeObserver(([entry], observer) => {
      if (!entry.contentRect.width) return;
      observer.disconnect();
      resolve();
    }).observe(element);
  });
}

/** Calls `draw` now, and whenever the element's width or the colours change, until `signal`. */
function keepDrawn(element, draw, signal) {
  const drawIfShown = () => element.clientWidth && draw();
  const observer = new ResizeObserver(drawIfShown);
  observer.observe(element);
  signal?.addEventListener("abort", () => observer.disconnect());
  DARK_MODE.addEventListener("change", drawIfShown, { signal });
}

/** Shows some lines beside the pointer, and within the window. */
function showTooltip(event, lines) {
  hideTooltip();
  const rows = lines.filter(Boolean).map((line) => make("div", {}, line));
  const tooltip = make("div", { className: "tooltip", role: "tooltip" }, ...rows);
  event.target.closest(".gramless").append(tooltip);
  const gap = 14;
  const right = document.documentElement.clientWidth - tooltip.offsetWidth - 4;
  const above = event.clientY - tooltip.offsetHeight - gap;
  tooltip.style.left = `${Math.max(Math.min(event.clientX + gap, right), 0)}px`;
  tooltip.style.top = `${above > 0 ? above : event.clientY + gap}px`;
}

function hideTooltip() {
  document.querySelector(".gramless > .tooltip")?.remove();
}

addEventListener("scroll", hideTooltip, { capture: true, passive: true });
addEventListener("hashchange", hideTooltip);
