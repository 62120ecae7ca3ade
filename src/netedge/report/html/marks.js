// Each kind of mark: `draw` gives its SVG, and `tell` what it says of a point, if anything.
// Both get the mark and the frame: the scales x and y, and the chart's spec.
// What is told is {distance, title, rows}, and a row is [colour, label, value].

const SVG = "http://www.w3.org/2000/svg";
const NAMED_ROWS = 20, NAMED_ROW = 14, OTHER_ROWS = 220; // of a timeline: a count, and two heights

/** Text only ever goes in as text. */
function element(name, attributes = {}, ...children) {
  const node = name.startsWith("svg:") ? document.createElementNS(SVG, name.slice(4)) : document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children);
  return node;
}

const px = (value) => Math.round(clamp(value, -1e5, 1e5) * 10) / 10;
const path = (d, style) => element("svg:path", { d, style });
const label = (x, y, text, kind) => element("svg:text", { x: px(x), y: px(y), class: kind }, text);
const box = (x, x2, y, y2) => `M${px(x)} ${px(y)}H${px(x2)}V${px(y2)}H${px(x)}Z`;
const along = (axis, value) => axis.names[Math.round(value)] ?? written(value, axis.unit);
const facts = (mark, index) => mark.facts.map(([name, unit, values]) => ["", name, written(values[index], unit)]);
const shade = (z) => `color-mix(in oklab, var(${z < 0 ? "--loss" : "--gain"}) ${Math.round(72 * Math.min(Math.abs(z), 1))}%, var(--wash))`;

const inCell = (z, { unit, reach }) => (unit === "number" && reach < 1e4 ? decimals(z, clamp(1 - Math.floor(Math.log10(reach)), 2, 8)) : written(z, unit));

const SHAPES = {
  circle: (x, y, r) => `M${px(x - r)} ${px(y)}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`,
  diamond: (x, y, r) => `M${px(x)} ${px(y - r)}l${r} ${r}l${-r} ${r}l${-r} ${-r}Z`,
  up: (x, y, r) => `M${px(x)} ${px(y + 1)}l${r} ${1.7 * r}h${-2 * r}Z`,
  down: (x, y, r) => `M${px(x)} ${px(y - 1)}l${r} ${-1.7 * r}h${-2 * r}Z`,
};

/** Unbroken runs of [x, y] in pixels. */
function stretches(xs, ys, { x, y }) {
  const found = [[]];
  xs.forEach((at, index) => {
    const point = [x(at), y(ys[index])];
    if (point.every(Number.isFinite)) found.at(-1).push(point.map(px));
    else found.push([]);
  });
  return found.filter((points) => points.length);
}

/** One path for each style, however many shapes there are. */
function pathsByStyle(shapes) {
  const paths = new Map();
  for (const [style, d] of shapes) paths.set(style, (paths.get(style) ?? "") + d);
  return [...paths].map(([style, d]) => path(d, style));
}

function boxAt(mark, index, { x, y }) {
  const across = [x(mark.x[index]), x(mark.x2[index])].sort((a, b) => a - b);
  const down = (mark.y ? [y(mark.y[index]), y(mark.y2[index])] : [y.from, y.to]).sort((a, b) => a - b);
  return [across[0], Math.max(across[1], across[0] + 1), down[0], Math.max(down[1], down[0] + 1)];
}

/** The top of a timeline's row. The first rows have room for a name, and the rest share a strip. */
function rowTop(mark, row) {
  const others = Math.min(NAMED_ROW, OTHER_ROWS / Math.max(mark.rows.length - NAMED_ROWS, 1));
  return Math.min(row, NAMED_ROWS) * NAMED_ROW + Math.max(row - NAMED_ROWS, 0) * others;
}

const MARKS = {
  line: {
    draw(mark, frame) {
      const runs = stretches(mark.x, mark.y, frame), zero = px(frame.y(0));
      const stroke = `stroke:${mark.colour};stroke-width:${mark.width ?? 1.6};fill:none;stroke-linejoin:round;stroke-linecap:round`;
      const drawn = [path(runs.map((run) => `M${run.join("L")}h0`).join(""), stroke + (mark.dashed ? ";stroke-dasharray:3 4" : ""))];
      if (mark.filled) {
        const d = runs.map((run) => `M${run[0][0]} ${zero}L${run.join("L")}V${zero}Z`).join("");
        drawn.unshift(path(d, `fill:${mark.colour};opacity:.14`));
      }
      if (mark.dotted) drawn.push(path(runs.flat().map(([x, y]) => SHAPES.circle(x, y, 3)).join(""), `fill:${mark.colour}`));
      return drawn;
    },
    tell(mark, { x, y, spec }, [atX, atY]) {
      let index = lastUpTo(mark.x, x.back(atX));
      if (x(mark.x[index + 1]) - atX < atX - x(mark.x[index])) index += 1;
      if (!Number.isFinite(mark.y[index])) return null;
      const rows = [[mark.colour, mark.name, written(mark.y[index], spec.y.unit)]];
      const title = `${spec.x.title} ${along(spec.x, mark.x[index])}`.trim();
      return { distance: Math.abs(y(mark.y[index]) - atY), title, rows, guide: x(mark.x[index]) };
    },
  },

  band: {
    draw(mark, frame) {
      const edges = [...stretches(mark.x, mark.y, frame).flat(), ...stretches(mark.x, mark.y2, frame).flat().reverse()];
      return edges.length ? [path(`M${edges.join("L")}Z`, `fill:${mark.colour};opacity:.12`)] : [];
    },
  },

  dots: {
    draw(mark, frame) {
      const shape = SHAPES[mark.shape] ?? SHAPES.circle;
      const d = stretches(mark.x, mark.y, frame).flat().map(([x, y]) => shape(x, y, mark.size ?? 4.5)).join("");
      const ring = `fill:none;stroke:${mark.colour};stroke-width:1.8`;
      return [path(d, mark.shape === "ring" ? ring : `fill:${mark.colour};stroke:var(--paper);stroke-width:.6`)];
    },
    tell(mark, { x, y, spec }, [atX, atY]) {
      let best = null, distance = 11;
      mark.x.forEach((value, index) => {
        const away = Math.hypot(x(value) - atX, y(mark.y[index]) - atY);
        if (away < distance) [best, distance] = [index, away];
      });
      if (best === null) return null;
      const place = ["x", "y"].map((side) => ["", spec[side].title || "date", along(spec[side], mark[side][best])]);
      return { distance, title: mark.name, rows: [...place, ...facts(mark, best)] };
    },
  },

  boxes: {
    draw(mark, frame) {
      const edges = Array.from(mark.x, (_, index) => boxAt(mark, index, frame)).filter((four) => four.every(Number.isFinite));
      return [path(edges.map((four) => box(...four)).join(""), `fill:${mark.colour};opacity:${mark.opacity ?? 1}`)];
    },
    tell(mark, frame, [atX, atY]) {
      if (!mark.facts.length) return null;
      const away = Array.from(mark.x, (_, index) => {
        const [left, right, top, bottom] = boxAt(mark, index, frame);
        return Math.hypot(atX - clamp(atX, left, right), atY - clamp(atY, top, bottom));
      });
      const index = away.reduce((best, distance, at) => (distance < (away[best] ?? 6) ? at : best), -1);
      if (index < 0) return null;
      const side = ["x", "y"].find((one) => frame.spec[one].names.length);
      const where = side ? `, ${along(frame.spec[side], (mark[side][index] + mark[side + "2"][index]) / 2)}` : "";
      return { distance: away[index], title: mark.name + where, rows: facts(mark, index) };
    },
  },

  heat: {
    draw(mark, { x, y, spec }) {
      const count = spec.x.names.length, shapes = [], labels = [];
      const width = x(1) - x(0), height = y(1) - y(0), gap = Math.min(width, height) > 12 ? 0.75 : -0.2;
      mark.z.forEach((z, index) => {
        if (!Number.isFinite(z)) return;
        const atX = x(index % count), atY = y(Math.floor(index / count));
        const [dx, dy] = [width / 2 - gap, height / 2 - gap];
        shapes.push([`fill:${shade(z / mark.reach)}`, box(atX - dx, atX + dx, atY - dy, atY + dy)]);
        const text = height >= 17 && width > 44 && inCell(z, mark);
        if (text && width > 7 * text.length) labels.push(label(atX, atY, text, "middle cell"));
      });
      return [...pathsByStyle(shapes), ...labels];
    },
    tell(mark, { x, y, spec }, [atX, atY]) {
      const [column, row] = [Math.round(x.back(atX)), Math.round(y.back(atY))];
      const z = mark.z[row * spec.x.names.length + column];
      const title = [[spec.y, row], [spec.x, column]].map(([axis, at]) => `${axis.title} ${along(axis, at)}`.trim()).join(", ");
      return Number.isFinite(z) ? { distance: 12, title, rows: [["", mark.name, written(z, mark.unit)]] } : null;
    },
  },

  timeline: {
    draw(mark, { x, y }) {
      const sizes = mark.z.map(Math.abs).sort(), large = sizes[Math.floor(0.95 * (sizes.length - 1))];
      return pathsByStyle(Array.from(mark.z, (weight, index) => {
        const [at, row] = [mark.at[index], mark.row[index]];
        const top = y.to + rowTop(mark, row), height = rowTop(mark, row + 1) - rowTop(mark, row);
        const opacity = 0.2 + Math.ceil(6 * Math.min(Math.abs(weight) / large, 1)) / 8;
        const d = box(x(mark.x[at]), x(mark.x[at + 1]), top, top + Math.max(height > 6 ? height - 2 : height, 0.5));
        return [`fill:${weight < 0 ? "var(--loss)" : mark.colour};opacity:${opacity}`, d];
      }));
    },
    tell(mark, { x, y }, [atX, atY]) {
      const time = x.back(atX), at = Math.min(lastUpTo(mark.x, time), mark.x.length - 2);
      const pointed = mark.rows.findLastIndex((_, row) => y.to + rowTop(mark, row) <= atY);
      const held = [...mark.at.keys()].filter((index) => mark.at[index] === at);
      held.sort((a, b) => Math.abs(mark.z[b]) - Math.abs(mark.z[a]) || mark.row[a] - mark.row[b]);
      const rows = held.map((index) => [mark.row[index] === pointed ? mark.colour : "", mark.rows[mark.row[index]], written(mark.z[index], "percent")]);
      const count = `${held.length} holding${held.length === 1 ? "" : "s"}`;
      return { distance: 0, title: `${count} ${mark.thinned ? "on" : "since"} ${written(mark.x[at], "time")}`, rows, guide: atX };
    },
  },

  rule: {
    draw(mark, { x, y }) {
      const style = `stroke:${mark.colour};stroke-dasharray:2 3`;
      if (mark.x) return [path(`M${px(x(mark.x[0]))} ${y.from}V${y.to}`, style), label(x(mark.x[0]) + 5, y.to + 7, mark.name, "start halo")];
      return [path(`M${x.from} ${px(y(mark.y[0]))}H${x.to}`, style), label(x.to - 3, y(mark.y[0]) - 8, mark.name, "end halo")];
    },
  },
};
