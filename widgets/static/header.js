// The top of a panel: its answer, what has become of the edits, and the buttons for the whole.
function render({ model, el }) {
  el.classList.add("xm-header");
  const bar = element("div", el, { class: "xm-title" });
  const title = element("h3", bar);
  const busy = element("span", bar, { class: "xm-tools" });
  const news = element("span", busy);
  const progress = element("progress", busy, { max: 1 });
  button(busy, "Cancel", () => model.send({ action: "cancel" }));
  let waiting = false; // Only the view that asked saves the file.
  button(bar, "Export to Excel", () => {
    waiting = true;
    model.send({ action: "export" });
  });
  const question = element("p", el, { class: "xm-note" });
  const answer = element("p", el, { class: "xm-answer", role: "status" });
  const problem = element("p", el, { class: "xm-message" });
  const edits = element("div", el, { class: "xm-tools xm-edits" });
  const drawEdits = redrawn(edits, (kept, offer) => {
    if (kept) element("span", edits, {}, kept);
    if (offer) button(edits, offer, () => model.send({ action: offer }));
  });

  function draw() {
    const state = model.get("state");
    for (const [node, key] of [[title, "title"], [question, "question"], [answer, "answer"], [problem, "problem"], [news, "news"]]) {
      node.textContent = state[key] ?? "";
    }
    if (state.answer && state.examples) answer.prepend(element("span", answer, { class: "xm-tag" }, state.examples), " ");
    answer.classList.toggle("xm-stale", Boolean(state.stale));
    busy.style.display = state.busy ? "" : "none";
    if (state.share) progress.value = state.share;
    else progress.removeAttribute("value");
    drawEdits(state.kept, state.offer);
  }

  model.on("msg:custom", ({ name }, [content]) => {
    if (!waiting) return;
    waiting = false;
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([content]));
    link.download = name;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  });
  model.on("change:state", draw);
  draw();
}

export default { render };
