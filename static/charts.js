// Draws the figures that the server builds; see dashboard/pages/figures.py.
"use strict";

{
  const CONFIG = { displayModeBar: false, showSendToCloud: false, doubleClick: "autosize", showTips: false };
  const drawn = new Map();
  const sizes = new ResizeObserver((entries) => {
    for (const { target, contentRect } of entries) {
      const width = target.querySelector("svg")?.clientWidth;
      if (contentRect.width && Math.abs(width - contentRect.width) > 1) Plotly.Plots.resize(target);
    }
    drawAll();
  });

  const themed = (source) => {
    const style = getComputedStyle(document.documentElement);
    // Users' text only ever stands under these keys, and must not be taken for a colour.
    const texts = ["ticktext", "text", "hovertext", "name", "x", "y"];
    const resolve = (value) => {
      if (typeof value === "string") {
        return value.startsWith("var(--") ? style.getPropertyValue(value.slice(4, -1)).trim() : value;
      }
      if (value && typeof value === "object") {
        for (const key in value) if (!texts.includes(key)) value[key] = resolve(value[key]);
      }
      return value;
    };
    return resolve(JSON.parse(source));
  };

  const listen = (chart) => {
    chart.on("plotly_click", ({ points }) => {
      if (points[0].customdata) location.assign(points[0].customdata);
    });
    const reset = document.querySelector(`[data-reset-zoom="${chart.id}"]`);
    if (!reset) return;
    chart.on("plotly_relayout", () => (reset.hidden = chart.layout.xaxis.autorange === true));
    reset.addEventListener("click", () => Plotly.relayout(chart, { "xaxis.autorange": true }));
  };

  const draw = (chart, source) => {
    sizes.observe(chart);
    // A hidden chart has no size to draw to, and one that is being dragged must keep still.
    if (!chart.offsetWidth || chart._dragging || drawn.get(chart) === source) return;
    const isNew = !drawn.has(chart);
    drawn.set(chart, source);
    const { data, layout } = themed(source);
    Plotly.react(chart, data, layout, CONFIG).then(() => isNew && listen(chart));
  };

  function drawAll() {
    for (const chart of drawn.keys()) {
      if (chart.isConnected) continue;
      sizes.unobserve(chart);
      Plotly.purge(chart);
      drawn.delete(chart);
    }
    for (const holder of document.querySelectorAll("[data-figure]")) {
      draw(document.getElementById(holder.dataset.figure), holder.textContent);
    }
  }

  document.addEventListener("refreshed", drawAll);
  document.addEventListener("htmx:afterSettle", drawAll);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
    for (const chart of drawn.keys()) drawn.set(chart, null);
    drawAll();
  });
  drawAll();
}
