// Draws the figures that the server builds; see dashboard/pages/charts/figures.py.
"use strict";

{
  const CONFIG = { displayModeBar: false, showSendToCloud: false, doubleClick: false, showTips: false };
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

  // A zoom is a range like any other: it goes into the address, and the whole page follows it.
  const showRange = (range) => {
    const address = new URL(location);
    for (const name of ["since", "until", "domains"]) address.searchParams.delete(name);
    for (const name in range) address.searchParams.set(name, range[name]);
    location.assign(address);
  };

  const onAxis = (text) => Date.parse(text.includes(" ") ? `${text.slice(0, 19).replace(" ", "T")}Z` : text);

  // A drag takes the bars whose middles it covers, or else the nearest one.
  const barsIn = ([low, high], middles) => {
    const covered = [...middles.keys()].filter((at) => low <= middles[at] && middles[at] <= high);
    const distances = middles.map((middle) => Math.abs(middle - (low + high) / 2));
    return covered.length ? covered : [distances.indexOf(Math.min(...distances))];
  };

  const listen = (chart) => {
    chart.on("plotly_click", ({ points }) => {
      if (points[0].customdata) location.assign(points[0].customdata);
    });
    chart.on("plotly_relayout", (change) => {
      const { zone, places, edges } = chart.layout.meta ?? {};
      if (!zone || !("xaxis.range[0]" in change || "xaxis.range[1]" in change)) return;
      const bars = barsIn(chart.layout.xaxis.range.map(onAxis), places.map(onAxis));
      if (bars.length === places.length) return Plotly.relayout(chart, { "xaxis.autorange": true });
      const [since, until] = [bars[0], bars.at(-1) + 1].map((at) => new Date(edges[at] * 1000).toISOString());
      showRange({ since: since.replace(".000", ""), until: until.replace(".000", ""), tz: zone });
    });
    // Plotly would take a swipe for a drag. Without touches it still gets a tap, as a click.
    chart.addEventListener("touchstart", (event) => event.stopPropagation(), { capture: true, passive: true });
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

  for (const reset of document.querySelectorAll("[data-reset-zoom]")) {
    reset.hidden = !new URL(location).searchParams.get("since");
    reset.addEventListener("click", () => showRange({}));
  }
  // Back may bring the page as it was left: zoomed, under an address that is not.
  addEventListener("pageshow", ({ persisted }) => {
    for (const chart of drawn.keys()) {
      if (persisted && chart.layout.meta?.zone) Plotly.relayout(chart, { "xaxis.autorange": true });
    }
  });
  document.addEventListener("refreshed", drawAll);
  document.addEventListener("htmx:afterSettle", drawAll);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
    for (const chart of drawn.keys()) drawn.set(chart, null);
    drawAll();
  });
  drawAll();
}
