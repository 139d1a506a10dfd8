// A window of cells that behaves like a spreadsheet. Python holds the data and the undo history.

const STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

function render({ model, el }) {
  const view = () => model.get("view");
  const kernel = connect(model, el, draw);
  const root = element("div", el, { class: "xm-grid", "data-lm-suppress-shortcuts": "true" });
  const above = element("div", root, { class: "xm-narrow" });
  const box = element("div", root, { class: "xm-scroll" });
  const table = element("table", box, { role: "grid", tabindex: "0", "aria-label": view().label, "aria-multiselectable": "true" });
  const [head, body] = ["thead", "tbody"].map((tag) => element(tag, table));
  const below = element("div", root, { class: "xm-narrow" });
  const checkOverflow = watchOverflow(box, element("div", below, { class: "xm-note" }));
  const tools = gridTools(above, below, kernel, act, turn);
  // Places count from the corner of the data, not of the window.
  let active = [0, 0], anchor = [0, 0], everything = false, editor = null, dragging = false;
  let tabbedFrom = null, lastCopy = null, copyDue = false, fetched = [], before = view();
  // Edits that Python has not confirmed yet: a copy or F2 must not see the old value.
  const unconfirmed = new Map();

  const cellAt = (place) => body.querySelector(`[data-at="${place}"]`);
  const size = (axis) => Math.max(view().size[axis], ...[...unconfirmed.values()].map((edit) => edit.place[axis] + 1));
  const selection = () => ({
    top: everything ? 0 : Math.min(active[0], anchor[0]),
    bottom: everything ? size(0) - 1 : Math.max(active[0], anchor[0]),
    left: everything ? 0 : Math.min(active[1], anchor[1]),
    right: everything ? size(1) - 1 : Math.max(active[1], anchor[1]),
    everything,
  });

  // Undefined outside the window.
  function textAt(place, form) {
    const edit = unconfirmed.get(String(place));
    if (edit) return edit.text;
    if (place[0] >= view().size[0] || place[1] >= view().size[1]) return "";
    return view()[form][view().rows.indexOf(place[0])]?.[view().columns.indexOf(place[1])];
  }

  // What Python sent, and empty places past the end to type in.
  function places(axis) {
    const { corner, page, size: held } = view();
    const spare = axis === 0 && !view().brushes;
    const end = Math.min(Math.max(size(axis) + spare, active[axis] + 1), corner[axis] + page[axis]);
    const first = Math.max(held[axis], corner[axis]);
    return [...view()[axis ? "columns" : "rows"], ...Array.from({ length: Math.max(end - first, 0) }, (_, k) => first + k)];
  }

  function act(action, more = {}) {
    finishEditing(true);
    if (!kernel.problem) kernel.send(action, { ...selection(), ...more });
    else draw();
  }

  const drawHead = redrawn(head, (columns, roles, offered) => {
    const letters = element("tr", head);
    element("th", letters, { "aria-hidden": "true" });
    for (const c of columns) {
      const heading = element("th", letters, { role: "columnheader" }, columnName(c));
      if (!roles?.[c]) continue;
      const list = element("select", heading, { "aria-label": `Column ${columnName(c)} is`, "data-role": roles[c] });
      for (const [role, name] of Object.entries(offered)) element("option", list, { value: role }, name).selected = role === roles[c];
      list.addEventListener("change", () => act("role", { column: c, role: list.value }));
    }
  });

  function follow() {
    const now = view();
    kernel.hear(now.heard);
    for (const [key, edit] of unconfirmed) if (edit.number <= kernel.heard) unconfirmed.delete(key);
    if (now.lineage !== before.lineage && !editor && !unconfirmed.size) [active, anchor, everything] = [[0, 0], [0, 0], false];
    for (const axis of [0, 1]) {
      if (now.size[axis] >= before.size[axis]) continue;
      [active, anchor] = [active, anchor].map((place) => place.with(axis, Math.min(place[axis], now.size[axis] - 1)));
    }
    if (now.copied || now.version !== before.version) fetched = now.copied ?? [];
    if (copyDue && now.copied && selectedText() !== null) {
      const cut = copyDue === "cut";
      copyDue = false;
      navigator.clipboard.writeText((lastCopy = selectedText())).then(
        () => cut && act("fill", { text: "" }),
        () => tools.say("The cells were not copied in time. Copy again."),
      );
    }
    before = now;
    draw();
  }

  function draw() {
    const { heads, fault, message, roles, offered, brushes } = view();
    const [held, typing, stopped] = [editor, editor && document.activeElement === editor, kernel.problem];
    editor = null; // Removing a focused editor blurs it, which must not commit it.
    const columns = places(1);
    drawHead(columns, roles, offered);
    body.replaceChildren();
    for (const r of places(0)) {
      const line = element("tr", body, { role: "row", "aria-rowindex": r + 1 });
      element("th", line, { role: "rowheader" }, r + 1);
      for (const c of columns) {
        const text = stopped && unconfirmed.has(`${r},${c}`) ? "…" : textAt([r, c], "text");
        const cell = element("td", line, { role: "gridcell", id: `xm-${kernel.name}-${r}-${c}`, "data-at": `${r},${c}` }, text);
        cell.classList.toggle("xm-head", r === heads[0] || c === heads[1]);
        cell.classList.toggle("xm-long", text?.length > 20);
        cell.classList.toggle("xm-spare", r >= size(0) || c >= size(1));
        cell.classList.toggle("xm-ignored", roles?.[c] === "ignored");
        if (brushes && text) cell.classList.add(text === "#" ? "xm-wall" : "xm-painted");
        if (fault && fault[0] === r && fault[1] === c) {
          cell.setAttribute("aria-invalid", "true");
          cell.title = message;
        }
      }
    }
    table.setAttribute("aria-rowcount", view().size[0]);
    table.setAttribute("aria-readonly", Boolean(stopped));
    root.className = `xm-grid ${brushes ? "xm-compact" : ""} ${message ? "xm-invalid" : ""} ${view().mark === "example" ? "xm-example" : ""}`;
    tools.draw(view());
    if (held) {
      editor = (cellAt(active) ?? body).appendChild(held);
      if (typing) editor.focus({ preventScroll: true });
    }
    mark();
    checkOverflow();
  }

  function mark() {
    const { top, bottom, left, right } = selection();
    for (const cell of body.querySelectorAll("td")) {
      const [r, c] = cell.dataset.at.split(",").map(Number);
      cell.setAttribute("aria-selected", r >= top && r <= bottom && c >= left && c <= right);
      cell.classList.toggle("xm-active", r === active[0] && c === active[1]);
    }
    table.setAttribute("aria-activedescendant", `xm-${kernel.name}-${active[0]}-${active[1]}`);
  }

  function moveTo(place, extend = false) {
    active = place.map((index) => Math.max(0, index));
    if (!extend) anchor = active;
    everything = false;
    const { corner, page } = view();
    const inside = [0, 1].every((axis) => active[axis] >= corner[axis] && active[axis] < corner[axis] + page[axis]);
    if (!inside && !(dragging && cellAt(active))) kernel.send("show", { row: active[0], column: active[1] });
    if (inside && !cellAt(active)) draw();
    cellAt(active)?.scrollIntoView({ block: "nearest", inline: "nearest" });
    mark();
    if (extend) fetchSelection();
  }

  // A copy cannot wait for Python, so a selection that leaves the window is asked for early.
  function fetchSelection() {
    if (selectedText() === null) kernel.send("copy", { ...selection(), key: JSON.stringify(selection()) });
  }

  function turn(axis, pages) {
    finishEditing(true);
    const { corner, page } = view();
    const far = pages < 0 ? corner[axis] - page[axis] : corner[axis] + 2 * page[axis] - 1;
    moveTo([0, 1].map((each) => (each === axis ? Math.min(far, size(axis) - 1) : Math.max(active[each], corner[each]))));
  }

  function startEditing(text) {
    if (kernel.problem) return draw();
    editor = document.createElement("input");
    editor.setAttribute("aria-label", `${columnName(active[1])}${active[0] + 1}`);
    // Typed over, arrows move on as in a spreadsheet; after F2 they move within the text.
    editor.dataset.typedOver = text === "";
    editor.value = text ?? textAt(active, "exact") ?? "";
    editor.addEventListener("blur", () => finishEditing(true, false));
    if (!cellAt(active)) kernel.send("show", { row: active[0], column: active[1] });
    (cellAt(active) ?? body).appendChild(editor).focus({ preventScroll: true });
  }

  function finishEditing(keep, refocus = true) {
    if (!editor) return;
    const input = editor;
    editor = null;
    if (refocus) table.focus({ preventScroll: true });
    input.remove();
    if (!keep) return;
    const [row, column] = active, text = input.value;
    const number = kernel.send("fill", { top: row, bottom: row, left: column, right: column, text });
    if (text || textAt(active, "exact")) unconfirmed.set(String(active), { text, number, place: active });
    if (cellAt(active)) cellAt(active).textContent = kernel.problem ? "…" : text;
  }

  function step({ key, shiftKey }, command, typed) {
    const back = shiftKey ? -1 : 1;
    if (key === "Tab") {
      // Past the last column, or before the first, Tab leaves: the keyboard is never trapped.
      if (!typed && (shiftKey ? active[1] === 0 : active[1] >= size(1))) return false;
      const first = tabbedFrom ?? active[1];
      moveTo([active[0], active[1] + back]);
      tabbedFrom = first;
      return true;
    }
    const [down, across] = STEPS[key] ?? [back, 0];
    let place = [active[0] + down, key === "Enter" ? tabbedFrom ?? active[1] : active[1] + across];
    if (command) place = [down, across].map((way, axis) => (way ? (way > 0 ? size(axis) - 1 : 0) : active[axis]));
    else if (key !== "Enter") place = place.map((index, axis) => Math.min(index, Math.max(size(axis) - shiftKey, active[axis])));
    tabbedFrom = null;
    moveTo(place, shiftKey && key !== "Enter");
    return true;
  }

  function onKey(event) {
    const { key, shiftKey } = event, letter = key.toLowerCase(), typed = Boolean(editor);
    const command = (event.ctrlKey || event.metaKey) && !event.altKey;
    const moves = key === "Enter" || key === "Tab" || key in STEPS;
    if (event.isComposing) return false;
    if (editor) {
      if (key === "Escape") finishEditing(false);
      else if (moves && (!(key in STEPS) || editor.dataset.typedOver === "true")) finishEditing(true);
      else return false;
    }
    if (moves) return step(event, command && key !== "Enter", typed);
    if (key === "PageDown" || key === "PageUp") turn(0, key === "PageDown" ? 1 : -1);
    else if (key === "Home") moveTo([command ? 0 : active[0], 0], shiftKey);
    else if (key === "End") moveTo([command ? size(0) - 1 : active[0], size(1) - 1], shiftKey);
    else if (key === "F2") startEditing(null);
    else if (key === "Delete" || key === "Backspace") act("fill", { text: "" });
    else if (command && letter === "z") act(shiftKey ? "redo" : "undo");
    else if (command && letter === "y") act("redo");
    else if (command && letter === "a") {
      everything = true;
      fetchSelection();
      mark();
    } else {
      // The key itself then lands in the new editor.
      if (!command && (key.length === 1 || key === "Process" || key === "Dead")) startEditing("");
      return false;
    }
    return true;
  }

  function selectedText() {
    const { top, bottom, left, right } = selection();
    if (fetched[0] === JSON.stringify(selection())) return fetched[1];
    const field = (text) => (/["\t\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
    let all = "";
    for (let r = top; r <= bottom; r++) {
      const row = Array.from({ length: right - left + 1 }, (_, k) => textAt([r, left + k], "exact"));
      if (row.includes(undefined)) return null;
      all += row.map(field).join("\t") + "\r\n";
    }
    return all;
  }

  function onClipboard(event) {
    if (document.activeElement !== table) return;
    event.preventDefault();
    event.stopPropagation();
    const clipboard = event.clipboardData;
    if (event.type === "paste") {
      const text = clipboard.getData("text/plain");
      // A spreadsheet adds a table to what it copies; its commas are never separators.
      const cells = /<td\b/i.test(clipboard.getData("text/html"));
      const how = { own: text === lastCopy, split: cells ? false : null };
      if (text.length < PIECE / 4) return act("paste", { text, ...how });
      return tools.upload(new File([text], "paste"), { ...selection(), ...how, pasted: true });
    }
    const text = selectedText();
    if (text === null) {
      // The cells are still on their way. What was copied before must not be pasted meanwhile.
      clipboard.setData("text/plain", " ");
      copyDue = event.type;
      return fetchSelection();
    }
    clipboard.setData("text/plain", (lastCopy = text));
    if (event.type === "cut") act("fill", { text: "" });
  }

  const place = (event) => event.target.closest("td")?.dataset.at.split(",").map(Number);
  body.addEventListener("mousedown", (event) => {
    const target = place(event);
    if (!target || event.target === editor || event.button) return;
    event.preventDefault();
    finishEditing(true);
    table.focus({ preventScroll: true });
    [dragging, tabbedFrom] = [true, null];
    moveTo(target, event.shiftKey);
    kernel.send("ping");
  });
  body.addEventListener("mouseover", (event) => {
    if (dragging && event.buttons && place(event) && String(place(event)) !== String(active)) moveTo(place(event), true);
  });
  table.addEventListener("dblclick", (event) => event.target.tagName !== "SELECT" && !editor && startEditing(null));
  root.addEventListener("keydown", (event) => {
    event.stopPropagation();
    if ((event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "s") {
      // JupyterLab hears no shortcut from inside the grid, so this one is passed out to it.
      event.preventDefault();
      finishEditing(true);
      el.dispatchEvent(new KeyboardEvent("keydown", event));
    } else if ((event.target === table || event.target === editor) && onKey(event)) event.preventDefault();
  });
  const listening = new AbortController();
  const options = { signal: listening.signal, capture: true };
  for (const type of ["copy", "cut", "paste"]) document.addEventListener(type, onClipboard, options);
  document.addEventListener("mouseup", () => {
    if (dragging && tools.brush !== null) act("fill", { text: tools.brush });
    dragging = false;
  }, options);

  model.on("change:view", follow);
  draw();
  return () => listening.abort();
}

export default { render };
