// Draws a heat map with its scale, and with its values where they fit.
function drawHeat(parent, width, { values, walls, top, left, origin, stride, limits, ends, titles, colours, lattice }, zoomTo) {
  const [rows, columns] = [values.length, values[0].length];
  if (lattice) top = top.map((number) => columnName(number - 1));
  const letters = Math.max(Math.floor((0.3 * width) / LETTER), 6);
  const [sideNames, topNames] = [left, top].map((names) => names.map((name) => wrapped(name, letters)));
  const widest = (names) => LETTER * Math.max(...names.flat().map((line) => line.length));
  const tallest = (names) => LINE * Math.max(...names.map((name) => name.length));
  const margin = widest(sideNames) + 6;
  const across = Math.min((width - margin) / columns, lattice ? Math.max(440 / rows, 3) : 70, 70);
  const down = lattice ? Math.min(across, 24) : Math.max(Math.min(tallest(sideNames) + 9, 600 / rows), 3);
  const upright = !lattice && widest(topNames) > across;
  const above = (upright ? widest(topNames) : tallest(topNames)) + 4;

  const box = element("div", parent, { class: "xm-plot" });
  const canvas = element("canvas", box, { width: columns, height: rows });
  canvas.style.cssText = `position:absolute;left:${margin}px;top:${above}px;width:${across * columns}px;height:${down * rows}px;image-rendering:pixelated`;
  const [pale, deep, grey] = colours.map((colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16)));
  const pixels = new ImageData(columns, rows), walled = new Set(walls);
  values.flat().forEach((value, k) => {
    const share = (value - limits[0]) / (limits[1] - limits[0] || 1);
    if (walled.has(k)) pixels.data.set([...grey.map((c) => 0.7 * c), 255], 4 * k);
    else if (value !== null) pixels.data.set([...pale.map((c, n) => c + share * (deep[n] - c)), 255], 4 * k);
  });
  canvas.getContext("2d").putImageData(pixels, 0, 0);

  const svg = element("svg", box, { width, height: above + down * rows + 2, role: "img", "aria-label": "Heat map", style: "position:relative" });
  const write = (name, x, y, anchor, turn = 0) => name.forEach((line, n) => {
    const place = { transform: `translate(${x},${y})rotate(${turn})`, y: 3 + LINE * (n - (name.length - 1) / 2), "text-anchor": anchor };
    element("text", svg, place, line);
  });
  const every = [Math.ceil((tallest(sideNames) + 3 * lattice) / down), Math.ceil((upright ? tallest(topNames) : widest(topNames) + 6 * lattice) / across)];
  sideNames.forEach((name, r) => r % every[0] || write(name, margin - 4, above + (r + 0.5) * down, "end"));
  topNames.forEach((name, c) => {
    if (c % every[1] === 0) write(name, margin + (c + 0.5) * across, upright ? above - 3 : above / 2, upright ? "start" : "middle", upright ? -90 : 0);
  });
  const written = across >= 21 && down >= 11;
  values.forEach((line, r) => written && line.forEach((value, c) => {
    if (value === null) return;
    const brief = Math.abs(value) >= 100 && Math.abs(value) < 1e5 ? Math.round(value) : Number(value.toPrecision(across < 34 ? 2 : 3));
    const text = brief && (Math.abs(brief) < 0.001 || Math.abs(brief) >= 1e5) ? brief.toExponential(0) : String(brief);
    const style = `fill:#111;font-size:${Math.min(10, (1.7 * across) / text.length)}px`;
    element("text", svg, { x: margin + (c + 0.5) * across, y: above + (r + 0.5) * down + 3, "text-anchor": "middle", style }, text);
  }));

  interact(box, (x, y) => {
    const [r, c] = [Math.floor((y - above) / down), Math.floor((x - margin) / across)];
    const value = values[r]?.[c];
    if (value === undefined) return null;
    const place = lattice ? `${top[c]}${left[r]}` : `${titles[0]} ${left[r]}, ${titles[1]} ${top[c]}`;
    return { x, y, text: `${place}: ${walled.has(r * columns + c) ? "wall" : value === null ? "undefined" : readable(value)}` };
  }, (wide, tall) => {
    const span = (pixels, start, step, size, axis) =>
      (pixels ?? [-Infinity, Infinity]).map((pixel, k) => origin[axis] + stride[axis] * Math.min(Math.max((pixel - start) / step, k * 0.5), size - 0.5 + k * 0.5));
    zoomTo({ y: span(tall, above, down, rows, 0), x: span(wide, margin, across, columns, 1) });
  });
  const scale = element("div", parent, { class: "xm-legend" }, `${ends[0]} `);
  element("i", scale, { style: `width:90px;background:linear-gradient(to right,${colours[0]},${colours[1]})` });
  scale.append(ends[1], written ? "" : ". Point at a cell for its value, or drag to zoom.");
}
