"use strict";

const PRINT_WIDTH = 700;
const AXIS = {
  automargin: true, gridcolor: "#e9ecef", zerolinecolor: "#9aa1a9", linecolor: "#c9cdd3",
  title: { standoff: 8 },
};
const TEMPLATE = {
  layout: {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#39414a" },
    margin: { l: 10, r: 10, t: 12, b: 10 },
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", maxheight: 0.35 },
    hoverlabel: { namelength: -1 },
    modebar: { orientation: "v" },
    // Dragging must scroll the page on a phone.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    xaxis: AXIS,
    yaxis: AXIS,
  },
};
const CONFIG = { responsive: true, displaylogo: false, modeBarButtons: [["toImage", "resetScale2d"]] };

const places = [...document.querySelectorAll(".chart")];

async function drawCharts() {
  const charts = JSON.parse(document.getElementById("charts").textContent);
  for (const [index, place] of places.entries()) {
    const { traces, layout } = charts[index];
    await Plotly.newPlot(place, traces, { ...layout, template: TEMPLATE }, CONFIG);
    await new Promise((resume) => setTimeout(resume)); // so that the page can be read meanwhile
  }
  document.body.dataset.drawn = "true";
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.ariaSort === "descending" ? 1 : -1;
  const text = (row) => row.cells[heading.cellIndex].textContent;
  const value = (row) => parseFloat(text(row).replaceAll(",", ""));
  const order = heading.classList.contains("text")
    ? (a, b) => sign * text(a).localeCompare(text(b), "en", { numeric: true })
    : (a, b) => isNaN(value(a)) - isNaN(value(b)) || sign * (value(a) - value(b)) || 0;
  body.append(...[...body.rows].sort(order));
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
}

for (const heading of document.querySelectorAll(".sortable th")) {
  const button = document.createElement("button");
  button.append(...heading.childNodes);
  button.addEventListener("click", () => sortBy(heading));
  heading.append(button);
}

function fitCharts(width) {
  for (const place of places.filter((one) => one.data)) {
    Plotly.relayout(place, { width, height: parseInt(place.style.height), autosize: !width });
  }
}

addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
  fitCharts(PRINT_WIDTH);
});
addEventListener("afterprint", () => fitCharts(null));

drawCharts();
