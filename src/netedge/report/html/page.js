// The page: tabs, sorting, the navigation, the theme and printing.

const PRINT = { wide: 700, half: 338, squeeze: 0.72 };
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// A chart is drawn when it first has a width, which is when its tab is chosen, and if that changes.
const charts = new Map(all(".chart").map((place) => [place, new Chart(place)]));
let isPrinting = false;

function drawAll(places) {
  // Widths are read first, since reading one after a drawing lays the whole page out again.
  for (const [place, width] of places.map((one) => [one, one.clientWidth])) {
    if (!isPrinting && width !== charts.get(place).width) charts.get(place).draw(width);
  }
  document.body.dataset.drawn = "true";
}

const sizes = new ResizeObserver((changes) => requestAnimationFrame(() => drawAll(changes.map((one) => one.target))));
for (const place of charts.keys()) sizes.observe(place);
drawAll([...charts.keys()]);

function choose(subject, option) {
  for (const tabs of all(".tabs").filter((one) => one.dataset.subject === subject)) {
    const panels = all(":scope > [data-option]", tabs);
    if (!panels.some((panel) => panel.dataset.option === option)) continue;
    for (const panel of panels) panel.hidden = panel.dataset.option !== option;
    for (const button of all(":scope > .picker button", tabs)) button.ariaPressed = button.value === option;
    for (const menu of all(":scope > .picker select", tabs)) menu.value = option;
  }
  drawAll([...charts.keys()]);
}

for (const picker of all(".picker")) {
  const pick = (control) => {
    // Tabs higher up may change their height, which must not move these from under the pointer.
    const before = picker.getBoundingClientRect().top;
    choose(picker.parentElement.dataset.subject, control.value);
    scrollBy(0, picker.getBoundingClientRect().top - before);
  };
  for (const button of all("button", picker)) button.onclick = () => pick(button);
  for (const menu of all("select", picker)) menu.onchange = () => pick(menu);
}

// In the comparison, a strategy's name leads to its own charts.
const strategies = all("#strategy > .grid > .tabs > [data-option]").map((panel) => panel.dataset.option);
for (const cell of all("#comparison td:first-child").filter((one) => strategies.includes(one.textContent))) {
  const link = element("a", { href: "#strategy" }, ...cell.childNodes);
  link.onclick = () => choose("Strategy", link.textContent);
  cell.append(link);
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.ariaSort === "descending" ? 1 : -1;
  const cell = (row) => row.cells[heading.cellIndex];
  const value = (row) => parseFloat(cell(row).dataset.value);
  const byText = (a, b) => sign * cell(a).textContent.localeCompare(cell(b).textContent, "en", { numeric: true });
  body.append(...[...body.rows].sort((a, b) =>
    isNaN(value(a)) - isNaN(value(b)) || (isNaN(value(a)) ? byText(a, b) : sign * (value(a) - value(b)))));
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
}

for (const heading of all(".sortable th")) {
  const button = element("button", {}, ...heading.childNodes);
  button.onclick = () => sortBy(heading);
  heading.append(button);
}

function followScroll() {
  tooltip.hidden = true;
  const links = all("nav a"), top = (link) => document.getElementById(link.hash.slice(1)).getBoundingClientRect().top;
  const current = links.findLast((link) => top(link) < innerHeight / 3) ?? links[0];
  if (current.ariaCurrent) return;
  for (const link of links) link.ariaCurrent = link === current ? "true" : null;
  current.parentElement.scrollLeft = current.offsetLeft - current.parentElement.clientWidth / 2;
}
addEventListener("scroll", followScroll, { passive: true });
followScroll();

document.getElementById("theme").onclick = () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
};

let unfolded = [];
addEventListener("beforeprint", () => {
  isPrinting = true;
  unfolded = all("details.folded:not([open]), section:not(:first-child) .doubts details:not([open])");
  for (const details of unfolded) details.open = true;
  for (const [place, chart] of charts) {
    if (!place.closest("[hidden]")) chart.draw(place.closest(".half") ? PRINT.half : PRINT.wide, PRINT.squeeze);
  }
});
addEventListener("afterprint", () => {
  isPrinting = false;
  for (const details of unfolded) details.open = false;
  for (const chart of charts.values()) chart.width = null;
  drawAll([...charts.keys()]);
});
