// One result. Python sends a table or a diagram as escaped markup, and a chart as numbers.
function render({ model, el }) {
  el.classList.add("xm-card");
  const heading = element("div", el, { class: "xm-title" });
  const formulas = element("div", el);
  const problem = element("div", el, { class: "xm-message" });
  const body = element("div", el, { class: "xm-picture" });
  const picture = element("div", body, { class: "xm-result" });
  const checkOverflow = watchOverflow(picture, element("div", body, { class: "xm-note" }));
  const foot = element("div", body, { class: "xm-tools" });
  const zoomTo = (zoom) => model.send({ zoom });
  let width = 0;

  function drawPicture() {
    const { html, plot, heat, wide } = model.get("content");
    picture.innerHTML = html ?? "";
    // What does not fit takes a whole row of cards, and then the room beside the inputs too.
    el.classList.toggle("xm-span", wide);
    el.classList.remove("xm-cramped");
    for (const more of html ? ["xm-span", "xm-cramped"] : []) {
      if (picture.scrollWidth > picture.clientWidth + 1) el.classList.add(more);
    }
    width = picture.clientWidth;
    if (plot && width) drawPlot(picture, width, plot, zoomTo);
    if (heat && width) drawHeat(picture, width, heat, zoomTo);
    checkOverflow();
  }

  function draw() {
    const { title, formulas: texts = [], pager, caption, zoomed, switch: other } = model.get("content");
    for (const part of [heading, formulas, foot]) part.replaceChildren();
    element("h4", heading, {}, title);
    if (zoomed) button(heading, "Zoom out", () => zoomTo({}));
    if (other) button(heading, other, () => model.send({ table: other === "Table" }));
    for (const text of texts) element("code", formulas, {}, text);
    if (caption) element("span", foot, {}, caption);
    [["Rows", "Previous", "Next"], ["Columns", "Left", "Right"]].forEach(([what, back, on], axis) => {
      if (!pager || pager.size[axis] <= pager.page[axis]) return;
      const [first, step, size] = [pager.corner[axis], pager.page[axis], pager.size[axis]];
      const go = (place) => () => model.send({ turn: [axis, Math.max(place, 0)] });
      button(foot, back, go(first - step));
      button(foot, on, go(first + step));
      if (size > 3 * step) button(foot, first + step < size ? "Last" : "First", go(first + step < size ? size : 0));
      element("span", foot, {}, `${what} ${count(first + 1)} to ${count(Math.min(first + step, size))} of ${count(size)}`);
    });
    drawPicture();
  }

  function drawStatus() {
    const { stale, message } = model.get("status");
    problem.textContent = message ?? "";
    body.classList.toggle("xm-stale", Boolean(stale));
    formulas.hidden = Boolean(message);
  }

  picture.addEventListener("mouseover", (event) => {
    const node = event.target.closest("[data-node]")?.dataset.node;
    for (const arrow of picture.querySelectorAll("[data-ends]")) {
      const own = arrow.dataset.ends.split(" ").includes(node);
      arrow.classList.toggle("xm-own", own);
      arrow.classList.toggle("xm-other", Boolean(node) && !own);
    }
  });
  const resizing = new ResizeObserver(() => picture.clientWidth !== width && requestAnimationFrame(drawPicture));
  resizing.observe(picture);
  model.on("change:content", draw);
  model.on("change:status", drawStatus);
  draw();
  drawStatus();
  return () => resizing.disconnect();
}

export default { render };
