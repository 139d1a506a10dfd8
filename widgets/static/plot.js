// Draws the traces, ticks and limits that Python sends. A drag asks Python for a closer view.
const LETTER = 6, LINE = 11;

function readable(value) {
  const rounded = Number(value.toPrecision(6));
  if (Math.abs(value) >= 1e4 && Math.abs(value) < 1e15) return count(Math.abs(value) < 1e6 ? rounded : Math.round(value));
  return value && Math.abs(value) < 1e-4 ? rounded.toExponential() : String(rounded);
}

function dateText(days) {
  const moment = new Date(Date.UTC(1899, 11, 30) + Math.round(days * 86400) * 1000);
  return moment.toISOString().slice(0, 19).replace("T", " ").replace(/ 00:00:00$/, "");
}

function wrapped(text, letters) {
  return text.match(new RegExp(`\\S.{0,${letters - 1}}(?=\\s|$)|\\S{${letters}}`, "gu")) ?? [""];
}

// Shows `describe`'s text at the pointer, and reports a dragged box in pixels.
function interact(box, describe, onDrag) {
  const tip = element("div", box, { class: "xm-tip", role: "tooltip", hidden: "" });
  const band = element("div", box, { class: "xm-band", hidden: "" });
  let from = null;
  const at = ({ clientX, clientY }) => [clientX - box.getBoundingClientRect().left, clientY - box.getBoundingClientRect().top];
  const spans = (to) => [0, 1].map((k) => [Math.min(from[k], to[k]), Math.max(from[k], to[k])]);
  box.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    event.preventDefault();
    from = at(event);
    box.setPointerCapture(event.pointerId);
  });
  box.addEventListener("mousedown", (event) => event.stopPropagation());
  box.addEventListener("pointermove", (event) => {
    const [x, y] = at(event), found = from ? null : describe(x, y);
    [tip.hidden, band.hidden] = [!found, !from];
    if (from) {
      const [[left, right], [top, bottom]] = spans([x, y]);
      band.style.cssText = `left:${left}px;top:${top}px;width:${right - left}px;height:${bottom - top}px`;
    } else if (found) {
      tip.textContent = found.text;
      const left = Math.max(Math.min(found.x + 8, box.clientWidth - tip.offsetWidth), 0);
      tip.style.cssText = `left:${left}px;top:${Math.max(found.y - tip.offsetHeight - 6, 0)}px`;
    }
  });
  box.addEventListener("pointerleave", () => (tip.hidden = true));
  box.addEventListener("pointerup", (event) => {
    const dragged = from && spans(at(event)).map(([low, high]) => (high - low > 12 ? [low, high] : null));
    [from, band.hidden] = [null, true];
    if (dragged?.some(Boolean)) onDrag(...dragged);
  });
}

function drawPlot(parent, width, { x, y, traces, sideways, keyed, base }, zoomTo) {
  const [across, down] = sideways ? [y, x] : [x, y];
  const names = down.ticks.map(([, text]) => wrapped(text, Math.max(Math.floor((0.45 * width) / LETTER), 8)));
  const lines = Math.max(1, ...names.map((name) => name.length));
  const [left, top, right] = [LETTER * Math.max(2, ...names.flat().map((line) => line.length)) + 24, 6, width - 14];
  const bottom = top + Math.max(down.named ? (LINE * lines + 7) * names.length : 0, sideways ? 50 : 125);
  const scale = ({ limits: [low, high], log }, start, end) => ({
    at: (value) => start + ((value - low) / (high - low)) * (end - start),
    of(value) { return this.at(log ? Math.log10(Math.max(value, 1e-300)) : value); },
    back: (pixels) => pixels?.map((pixel) => low + ((pixel - start) / (end - start)) * (high - low)).sort((a, b) => a - b),
  });
  const horizontal = scale(across, left, right), vertical = sideways ? scale(down, top, bottom) : scale(down, bottom, top);
  const point = (a, b) => (sideways ? [horizontal.of(b), vertical.of(a)] : [horizontal.of(a), vertical.of(b)]);

  const box = element("div", parent, { class: "xm-plot" });
  const svg = element("svg", box, { width, height: bottom + 32, role: "img", "aria-label": `${y.title} by ${x.title}` });
  let taken = -Infinity;
  for (const [value, text] of across.ticks) {
    const at = horizontal.at(value), half = (LETTER * text.length) / 2;
    element("path", svg, { class: "xm-rule", d: `M${at},${sideways ? top : bottom}V${bottom + 3}` });
    const centre = Math.min(at, width - half);
    if (centre - half < taken) continue;
    element("text", svg, { x: centre, y: bottom + 14, "text-anchor": "middle" }, text);
    taken = centre + half + 4;
  }
  down.ticks.forEach(([value], k) => {
    const at = vertical.at(value);
    if (!sideways) element("path", svg, { class: "xm-rule", d: `M${left},${at}H${right}` });
    names[k].forEach((line, n) => {
      element("text", svg, { x: left - 4, y: at + 3 + LINE * (n - (names[k].length - 1) / 2), "text-anchor": "end" }, line);
    });
  });
  element("path", svg, { class: "xm-rule", d: `M${left},${top}V${bottom}H${right}` });
  element("text", svg, { x: (left + right) / 2, y: bottom + 28, "text-anchor": "middle" }, across.title);
  element("text", svg, { transform: `translate(10,${(top + bottom) / 2})rotate(-90)`, "text-anchor": "middle" }, down.title);

  const frame = [left, top - 3, right - left + 3, bottom - top + 6];
  const area = element("svg", svg, { x: frame[0], y: frame[1], width: frame[2], height: frame[3], viewBox: frame.join(" ") });
  const points = [];
  for (const trace of traces.toSorted((a, b) => (b.style === "bars") - (a.style === "bars"))) {
    const places = trace.x.map((a, k) => (a === null || trace.y[k] === null ? null : point(a, trace.y[k])));
    places.forEach((place, k) => place && points.push([place, trace, k]));
    drawTrace(area, trace, places, point, sideways, base);
  }

  const named = (axis, value) => (axis.dated ? dateText(value) : (axis.named && axis.ticks.find(([at]) => at === value)?.[1]) || readable(value));
  interact(box, (px, py) => {
    let best = null, least = 30 ** 2;
    for (const each of points) {
      const [[a, b], { style }] = each, bar = style === "bars";
      const distance = ((px - a) * (sideways ? 0.05 : 1)) ** 2 + ((py - b) * (bar && !sideways ? 0.2 : 1)) ** 2;
      if (distance <= least) [best, least] = [each, distance];
    }
    if (!best) return null;
    const [[a, b], trace, k] = best;
    const limits = trace.band.length && trace.band[0][k] !== null ? ` (${trace.band.map((end) => readable(end[k] ?? Infinity)).join(" to ")})` : "";
    return { x: a, y: b, text: `${trace.labels?.[k] ?? `${x.title} ${named(x, trace.x[k])}`}\n${trace.name || y.title}: ${named(y, trace.y[k])}${limits}` };
  }, (wide, tall) => {
    const [a, b] = [horizontal.back(wide), vertical.back(tall)];
    zoomTo(sideways ? { x: b ?? x.limits, y: a } : { x: a ?? x.limits, y: b });
  });
  const legend = element("div", parent, { class: "xm-legend" });
  for (const trace of keyed ? traces : []) {
    element("span", legend, {}, trace.name).prepend(element("i", legend, { style: `background:${trace.colour}` }));
  }
}

function drawTrace(area, trace, places, point, sideways, base) {
  const { style, colour, band, x } = trace;
  const path = (d, look) => element("path", area, { d, fill: "none", stroke: colour, "stroke-linejoin": "round", ...look });
  const limited = band.length ? x.flatMap((a, k) => (band[0][k] === null || band[1][k] === null ? [] : [band.map((end) => point(a, end[k]))])) : [];
  if (sideways) path(limited.map(([low, high]) => `M${low}L${high}`).join(""), { "stroke-width": 1.5 });
  else if (limited.length) {
    path(`M${[...limited.map(([low]) => low), ...limited.map(([, high]) => high).reverse()].join("L")}Z`, { fill: colour, stroke: "none", opacity: 0.2 });
  }
  if (style === "bars") {
    const gaps = x.slice(1).map((a, k) => a - x[k]).filter((gap) => gap > 0);
    const [a, b] = [0, gaps.length ? Math.min(...gaps) : 1].map((value) => point(value, 0)[Number(sideways)]);
    const thickness = Math.min(Math.max(0.8 * Math.abs(b - a), 1), sideways ? 20 : 60);
    return path(places.map((place, k) => (place ? `M${point(x[k], base)}L${place}` : "")).join(""), { "stroke-width": thickness, opacity: 0.65 });
  }
  const join = ([a, b]) => (style === "steps" ? `H${a}V${b}` : `L${a},${b}`);
  if (style !== "dots") {
    const look = { "stroke-width": style === "faint" ? 0.8 : 1.8, "stroke-dasharray": style === "dashed" ? "5 3" : "none" };
    path(places.map((place, k) => (!place ? "" : places[k - 1] ? join(place) : `M${place}`)).join(""), look);
  }
  path(trace.marked.map((k) => `M${places[k]}h0`).join(""), { "stroke-width": places.length > 300 ? 3 : 5, "stroke-linecap": "round" });
}
