// The buttons and lists around a grid.
const PIECE = 4e6;

function gridTools(above, below, kernel, act, turn) {
  const heading = element("div", above, { class: "xm-title" });
  const tools = element("div", above, { class: "xm-tools", role: "toolbar" });
  const picker = element("input", above, { type: "file", accept: ".csv,.tsv,.txt,.xlsx,.xlsm", hidden: "" });
  const [palette, sheets] = [0, 1].map(() => element("div", above, { class: "xm-tools" }));
  const [pager, notice] = [0, 1].map(() => element("div", below, { class: "xm-tools" }));
  const reading = element("div", below, { class: "xm-reading" });
  const alert = element("div", below, { class: "xm-message", role: "alert" });
  const note = element("div", below, { class: "xm-note" });
  const chosen = { brush: null };

  // The grid keeps the focus, and so its selection.
  for (const bar of [tools, palette, pager, notice]) {
    bar.addEventListener("mousedown", (event) => event.target.tagName === "BUTTON" && event.preventDefault());
  }

  async function upload(file, more = {}) {
    const content = await file.slice(0, 5e8).arrayBuffer();
    for (let start = 0; start === 0 || start < file.size; start += PIECE) {
      kernel.send("upload", { name: file.name, size: file.size, start, ...more }, [content.slice(start, start + PIECE)]);
      if (file.size > content.byteLength) break; // Python refuses it by its size.
      await kernel.answered();
    }
  }
  picker.addEventListener("change", () => upload(picker.files[0]).finally(() => (picker.value = "")));

  const parts = {
    heading: redrawn(heading, (label, mark) => {
      element("h4", heading, {}, label);
      if (mark) element("span", heading, { class: "xm-tag" }, mark === "example" ? "Example: paste to replace it" : mark);
    }),
    tools: redrawn(tools, (actions) => {
      button(tools, "Upload", () => picker.click());
      for (const name of ["Clear", "Undo", "Redo"]) button(tools, name, () => act(name.toLowerCase()));
      for (const name of actions) button(tools, name, () => act(name));
    }),
    palette: redrawn(palette, (brushes, size) => {
      for (const [name, text] of Object.entries(brushes ?? {})) {
        const paint = button(palette, name, () => {
          chosen.brush = chosen.brush === text ? null : text;
          for (const other of palette.querySelectorAll("button")) other.ariaPressed = other === paint && chosen.brush !== null;
        });
        paint.ariaPressed = chosen.brush === text;
      }
      if (brushes) palette.prepend("Paint:");
      const boxes = (size ?? []).map((value, k) => {
        const label = element("label", palette, {}, k ? "columns " : "rows ");
        return element("input", label, { value, size: 3, inputmode: "numeric" });
      });
      boxes.forEach((box, k) => box.addEventListener("change", () => {
        act("resize", { size: boxes.map((each) => each.value) });
        chosen.resized = k;
      }));
      // Tab has moved on to the second box, which has just been built again.
      if (chosen.resized === 0 && document.activeElement === document.body) boxes[1]?.select();
      chosen.resized = null;
    }),
    sheets: redrawn(sheets, ({ names, file, chosen: title }) => {
      if (!names) return;
      const list = element("select", element("label", sheets, {}, `Sheet of ${file} `), { "aria-label": "sheet" });
      if (title === null) element("option", list, { disabled: "" }).selected = true;
      for (const name of names) element("option", list, { value: name }, name).selected = name === title;
      list.addEventListener("change", () => act("sheet", { name: list.value }));
    }),
    pager: redrawn(pager, (corner, page, size) => {
      [["Rows", "Previous", "Next"], ["Columns", "Left", "Right"]].forEach(([what, back, on], axis) => {
        if (size[axis] <= page[axis] && !corner[axis]) return;
        button(pager, back, () => turn(axis, -1));
        button(pager, on, () => turn(axis, 1));
        const last = Math.min(corner[axis] + page[axis], size[axis]);
        element("span", pager, {}, `${what} ${count(Math.min(corner[axis] + 1, last))} to ${count(last)} of ${count(size[axis])}`);
      });
    }),
    notice: redrawn(notice, (text, offer) => {
      if (text) element("span", notice, { class: "xm-notice", role: "status" }, text);
      if (offer) button(notice, offer, () => act("paste again"));
    }),
  };

  return {
    get brush() { return chosen.brush; },
    upload,
    say(text) { alert.textContent = text; },
    draw(view) {
      parts.heading(view.label, view.mark);
      parts.tools(view.actions);
      parts.palette(view.brushes, view.resizable ? view.size : null);
      parts.sheets(view.sheets);
      parts.pager(view.corner, view.page, view.size);
      parts.notice(view.notice, view.offer);
      reading.textContent = view.reading;
      note.textContent = view.note;
      alert.textContent = kernel.problem || view.message;
    },
  };
}
