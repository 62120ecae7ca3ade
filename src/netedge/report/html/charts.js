// A chart in its place: the legend, the axes, the marks, the tooltip and zooming.

const DATA = JSON.parse(document.getElementById("charts").textContent, (_, value) =>
  value?.$ === undefined ? value : () => arrayAt(value.$));
const TOLD_LINES = 12, TOLD_ROWS = 60, LISTED = 24;
const tooltip = document.body.appendChild(element("div", { class: "tooltip", hidden: "" }));
const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `12px ${getComputedStyle(document.body).fontFamily}`;
const widthOf = (text) => ruler.measureText(text).width;

function arrayAt(index) {
  const [size, text] = DATA.arrays[index];
  const { buffer } = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return size === 8 ? new Float64Array(buffer) : new Float32Array(buffer);
}

/** Arrays are decoded when their chart is first drawn. */
function decoded(mark) {
  const value = (one) => (typeof one === "function" ? one() : one);
  const plain = Object.fromEntries(Object.entries(mark).map(([key, one]) => [key, value(one)]));
  return { ...plain, facts: mark.facts.map((fact) => fact.map(value)) };
}

/** Cut in the middle, since long names tend to differ at an end. */
function fitted(text, room) {
  let shown = text;
  for (let keep = Math.min(text.length >> 1, 40); keep > 1 && widthOf(shown) > room; keep--) {
    shown = `${text.slice(0, keep)}…${text.slice(-keep)}`;
  }
  return shown;
}

function key(colour, more = {}) {
  return element("i", { class: "key", style: `--colour:${colour}`, ...more });
}

class Chart {
  hidden = new Set();
  zoom = null;

  constructor(place) {
    this.place = place;
    this.spec = DATA.charts[place.dataset.chart];
  }

  draw(width = this.place.clientWidth, squeeze = 1) {
    if (!width) return;
    if (!this.marks) this.start();
    this.width = width;
    const marks = this.marks.filter((mark) => !this.hidden.has(mark.name));
    const { x, y, height, axes } = (this.frame = this.framed(marks, width, squeeze));
    // Areas lie beneath lines, and lines beneath dots. Of several lines, the first is on top.
    const layer = (mark) => ({ line: 2 - marks.indexOf(mark) / marks.length, dots: 3, rule: 4 })[mark.kind] ?? 0;
    const groups = marks.toSorted((a, b) => layer(a) - layer(b)).map((mark) => element("svg:g", { "data-name": mark.name, class: mark.kind }, ...MARKS[mark.kind].draw(mark, this.frame)));
    const inside = { x: x.from - 1, y: 0, width: x.to - x.from + 8, height: y.from + 8 };
    if (this.spec.y.names.length) inside.height = y.to;
    this.guide = path("", "stroke:var(--soft);fill:var(--soft);fill-opacity:.15;stroke-width:.7");
    this.canvas.replaceChildren(element("svg:svg", { viewBox: `0 0 ${width} ${height}` }, ...axes,
      element("svg:svg", { ...inside, viewBox: Object.values(inside).join(" ") }, ...groups), ...this.tags(marks), this.guide));
    this.reset.hidden = !this.zoom;
  }

  start() {
    this.marks = this.spec.marks.map(decoded);
    this.canvas = element("div", { class: "canvas" });
    this.reset = element("button", { class: "reset" }, "Show all dates");
    this.reset.onclick = this.canvas.ondblclick = () => this.zoomTo(null);
    this.canvas.onpointermove = (event) => this.point(event);
    this.canvas.onpointerdown = (event) => {
      this.point(event);
      if (this.spec.x.unit !== "time" || event.pointerType === "touch" || event.button) return;
      this.dragged = this.within(event)[0];
      this.canvas.setPointerCapture(event.pointerId);
    };
    this.canvas.onpointerup = (event) => {
      const { x } = this.frame, ends = [this.dragged, this.within(event)[0]].sort((a, b) => a - b);
      if (this.dragged !== undefined && ends[1] - ends[0] > 8) this.zoomTo(ends.map((at) => x.back(clamp(at, x.from, x.to))));
      this.dragged = undefined;
    };
    this.canvas.onpointerleave = (event) => event.pointerType === "touch" || this.tell(null);
    this.place.append(this.legend(), this.canvas, this.reset);
  }

  zoomTo(dates) {
    this.zoom = dates;
    this.draw();
  }

  legend() {
    const legend = element("div", { class: "legend" }), heat = this.marks.find((mark) => mark.kind === "heat");
    if (heat) {
      const ramp = element("i", { class: "ramp", style: `background:linear-gradient(to right,${[-1, 0, 1].map(shade)})` });
      legend.append(element("span", {}, `${heat.name}: ${written(-heat.reach, heat.unit)}`, ramp, written(heat.reach, heat.unit)));
    }
    const listed = this.marks.filter((mark) => ["line", "dots", "boxes"].includes(mark.kind) && !mark.unlisted);
    const named = new Map(listed.map((mark) => [mark.name, mark]));
    if (named.size < 2) return legend;
    legend.classList.toggle("long", named.size > LISTED);
    for (const [name, mark] of named) {
      const form = mark.kind === "line" ? (mark.dashed ? "dashed" : "line") : (mark.shape ?? (mark.kind === "dots" ? "circle" : "box"));
      const button = element("button", { "aria-pressed": "true" }, key(mark.colour, { "data-form": form, "data-tag": mark.tag ?? "" }), element("span", {}, name));
      button.firstChild.style.opacity = mark.opacity ? 2 * mark.opacity : 1;
      button.onclick = () => {
        if (!this.hidden.delete(name)) this.hidden.add(name);
        button.ariaPressed = !this.hidden.has(name);
        this.draw();
      };
      button.onmouseenter = button.onfocus = () => this.single(name);
      button.onmouseleave = button.onblur = () => this.single(null);
      legend.append(button);
    }
    return legend;
  }

  /** Fades all but one. */
  single(name) {
    for (const group of this.canvas.querySelectorAll("g[data-name]")) {
      group.classList.toggle("faded", name !== null && group.dataset.name !== name);
    }
  }

  /** The scales, and the axes drawn. */
  framed(marks, width, squeeze) {
    const { spec } = this, timeline = marks.find((mark) => mark.kind === "timeline"), hasRows = spec.y.names.length > 0;
    const across = marks.flatMap((mark) => [...(mark.x ?? []), ...(mark.x2 ?? [])]);
    const isLoose = spec.x.unit !== "time" && marks.some((mark) => mark.kind !== "line" || mark.dotted);
    const xDomain = this.zoom ?? domainOf(spec.x, across, isLoose ? 0.04 : 0);
    const inView = (mark) => (_, index) => !this.zoom || !mark.x || (mark.x[index] >= xDomain[0] && mark.x[index] <= xDomain[1]);
    const yDomain = domainOf(spec.y, marks.flatMap((mark) => [mark.y, mark.y2].flatMap((ys) => [...(ys ?? [])].filter(inView(mark)))), 0.06);

    const top = spec.y.title ? 22 : 8;
    const plot = timeline ? rowTop(timeline, timeline.rows.length) : spec.height * (hasRows ? 1 : squeeze * (width < 480 && squeeze === 1 ? 0.85 : 1)) - 30;
    const bottom = top + plot, y = hasRows ? scaleOf(spec.y, yDomain, top, bottom) : scaleOf(spec.y, yDomain, bottom, top);
    let rows = ticksOf(spec.y, yDomain, Math.max(Math.floor(plot / (hasRows ? 12.5 : 29)), 2)).map(([value, text]) => [y(value), text, value]);
    if (timeline) {
      const named = timeline.rows.length * NAMED_ROW <= plot + 1 ? timeline.rows : timeline.rows.slice(0, NAMED_ROWS);
      rows = named.map((name, row) => [top + rowTop(timeline, row + 0.5) - 1, name]);
      if (named.length < timeline.rows.length) rows.push([(top + rowTop(timeline, NAMED_ROWS) + bottom) / 2, `${timeline.rows.length - NAMED_ROWS} more`]);
    }
    rows = rows.map(([at, text, value]) => [at, fitted(text, 0.36 * width), value]);
    const left = Math.max(34, ...rows.map(([, text]) => widthOf(text) + 10));
    const x = scaleOf(spec.x, xDomain, left, width - (marks.some((mark) => mark.tag && mark.kind === "line") ? 30 : 10));

    const axes = [];
    for (const [at, text, value] of rows) {
      if (!hasRows && !timeline) axes.push(path(`M${left} ${px(at)}H${x.to}`, `stroke:var(${value === 0 ? "--faint" : "--rule"})`));
      axes.push(label(left - 7, at, text, "end"));
    }
    const longest = Math.min(Math.max(0, ...spec.x.names.map(widthOf)), 130) + 8, room = x.to - x.from;
    const isTurned = longest > 50 && longest * spec.x.names.length > room;
    const count = Math.max(Math.floor(room / (isTurned ? 13 : spec.x.names.length ? longest : 62)), 2);
    for (const [value, text] of ticksOf(spec.x, xDomain, count)) {
      const at = x(value), tick = label(at, bottom + (isTurned ? 6 : 14), fitted(text, 130), isTurned ? "end" : "middle");
      if (isTurned) tick.setAttribute("transform", `rotate(-90 ${px(at)} ${px(bottom + 6)})`);
      const isRuled = (hasRows || timeline) && !spec.x.names.length;
      if (!spec.x.names.length) axes.push(path(`M${px(at)} ${isRuled ? top : bottom}V${bottom + 4}`, `stroke:var(${isRuled && value !== 0 ? "--rule" : "--faint"})`));
      if (isTurned || at + widthOf(tick.textContent) / 2 <= width) axes.push(tick);
    }
    const height = bottom + (isTurned ? longest + 4 : 24) + (spec.x.title ? 17 : 0);
    axes.push(label(0, 7, spec.y.title, "start"), label((x.from + x.to) / 2, height - 8, spec.x.title, "middle"));
    return { x, y, spec, height, axes, top, bottom };
  }

  /** Where there are many series, each has its number: at a line's end, or beside a dot. */
  tags(marks) {
    const { x, y, top, bottom } = this.frame, tagged = marks.filter((mark) => mark.tag && mark.x.length);
    const ends = tagged.map((mark) => {
      const index = mark.kind === "line" ? lastUpTo(mark.x, x.back(x.to) + 1e-9) : 0;
      return { mark, atX: mark.kind === "line" ? x.to + 9 : x(mark.x[0]) + 7, atY: y(mark.y[index]) };
    }).filter((end) => Number.isFinite(end.atY));
    const lines = ends.filter((end) => end.mark.kind === "line").slice(0, (bottom - top) / 11).sort((a, b) => a.atY - b.atY);
    lines.forEach((end, index) => (end.atY = Math.max(end.atY, (lines[index - 1]?.atY ?? 0) + 11)));
    lines.reverse().forEach((end, index) => (end.atY = Math.min(end.atY, (lines[index - 1]?.atY ?? bottom + 11) - 11)));
    return [...lines, ...ends.filter((end) => end.mark.kind !== "line")].map(({ mark, atX, atY }) =>
      element("svg:g", { "data-name": mark.name, style: `--colour:${mark.colour}` }, label(atX, atY, mark.tag, "start tag")));
  }

  within(event) {
    const { left, top, width } = this.canvas.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top].map((at) => (at * this.width) / width);
  }

  point(event) {
    const at = this.within(event), { x, top, bottom } = this.frame;
    if (this.dragged !== undefined && Math.abs(at[0] - this.dragged) > 8) {
      tooltip.hidden = true;
      return this.guide.setAttribute("d", box(this.dragged, clamp(at[0], x.from, x.to), top, bottom));
    }
    if (at[0] < x.from - 6 || at[0] > x.to + 6 || at[1] > bottom + 6) return this.tell(null);
    const told = this.marks.filter((mark) => !this.hidden.has(mark.name))
      .map((mark) => ({ kind: mark.kind, ...MARKS[mark.kind].tell?.(mark, this.frame, at) }))
      .filter((one) => one.rows);
    const nearest = told.toSorted((a, b) => a.distance - b.distance), other = nearest.find((one) => one.kind !== "line");
    if (other || !told.length) return this.tell(other, event);
    // Lines are told together. One that was thinned may have its nearest point on another date.
    const [first] = nearest, shown = told.filter((one) => nearest.indexOf(one) < TOLD_LINES);
    const rows = shown.map(({ title, rows: [[colour, name, value]] }) => [colour, title === first.title ? name : `${name} (${title})`, value]);
    this.tell({ ...first, rows, strong: shown.length > 1 ? shown.indexOf(first) : -1 }, event);
  }

  tell(told, event) {
    tooltip.hidden = !told;
    this.guide.setAttribute("d", told?.guide ? `M${px(told.guide)} ${this.frame.top}V${this.frame.bottom}` : "");
    if (!told) return;
    const rows = told.rows.slice(0, TOLD_ROWS).map(([colour, name, value], index) =>
      element("div", { class: index === told.strong ? "strong" : "" }, element("span", {}, colour ? key(colour) : "", name), element("b", {}, value)));
    const rest = told.rows.length > TOLD_ROWS ? `and ${told.rows.length - TOLD_ROWS} smaller` : "";
    tooltip.replaceChildren(element("h4", {}, told.title), element("div", { style: `columns:${Math.ceil(rows.length / 20) || 1}` }, ...rows), rest);
    const { width, height } = tooltip.getBoundingClientRect(), room = document.documentElement.clientWidth;
    const left = event.clientX + 16 + width > room ? event.clientX - 16 - width : event.clientX + 16;
    tooltip.style.translate = `${clamp(left, 4, room - width - 4)}px ${clamp(event.clientY - height / 2, 4, innerHeight - height - 4)}px`;
  }
}
