// A page of cells that behaves like a spreadsheet. Python holds the data and the undo history.

const STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

function element(tag, parent, attributes = {}, text = "") {
  const node = parent.appendChild(document.createElement(tag));
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

function columnName(index) {
  const letter = String.fromCharCode(65 + (index % 26));
  return index < 26 ? letter : columnName(Math.floor(index / 26) - 1) + letter;
}

function render({ model, el }) {
  const root = element("div", el, { class: "xm-grid", "data-lm-suppress-shortcuts": "true" });
  const tools = element("div", root, { class: "xm-tools", role: "toolbar" });
  const table = element("table", element("div", root, { class: "xm-scroll" }), {
    role: "grid",
    tabindex: "0",
    "aria-label": model.get("label"),
    "aria-multiselectable": "true",
  });
  const pager = element("div", root, { class: "xm-tools" });
  const alert = element("div", root, { class: "xm-message", role: "alert" });
  const prefix = `xm-${Math.random().toString(36).slice(2)}`;
  // Rows count from the top of the data, not of the page.
  let active = [0, 0], anchor = [0, 0], everything = false, editor = null, dragging = false, brush = null;

  const view = () => model.get("view");
  // Edits that Python has not echoed yet: a copy or F2 must not see the old value.
  const unconfirmed = new Map();
  const exactRows = () =>
    view().exact.map((row, k) => row.map((text, c) => unconfirmed.get(`${view().offset + k},${c}`) ?? text));
  const cellAt = ([row, column]) => table.querySelector(`[data-at="${row},${column}"]`);
  const send = (action, more = {}) => model.send({ action, ...more });
  const selection = () => ({
    top: Math.min(active[0], anchor[0]),
    bottom: Math.max(active[0], anchor[0]),
    left: Math.min(active[1], anchor[1]),
    right: Math.max(active[1], anchor[1]),
    everything,
  });

  function button(parent, text, onClick) {
    const node = element("button", parent, { type: "button" }, text);
    node.addEventListener("mousedown", (event) => event.preventDefault());
    node.addEventListener("click", () => {
      finishEditing(true);
      onClick(node);
    });
    return node;
  }

  function draw() {
    const { rows, shades, offset, height, width, fault, message, heads } = view();
    unconfirmed.clear();
    const typing = editor && document.activeElement === editor;
    const held = editor;
    editor = null; // Removing a focused editor blurs it, which must not commit it.
    table.replaceChildren();
    table.setAttribute("aria-rowcount", height);
    const letters = element("tr", table);
    element("th", letters, { "aria-hidden": "true" });
    for (let c = 0; c < width; c++) element("th", letters, { role: "columnheader" }, columnName(c));
    rows.forEach((cells, k) => {
      const r = offset + k;
      const line = element("tr", table, { role: "row", "aria-rowindex": r + 1 });
      element("th", line, { role: "rowheader" }, r + 1);
      cells.forEach((text, c) => {
        const cell = element("td", line, { role: "gridcell", id: `${prefix}-${r}-${c}`, "data-at": `${r},${c}` }, text);
        if (heads && (r === 0 || c === 0)) cell.className = "xm-head";
        else if (shades[k][c]) cell.style.backgroundColor = `rgba(47, 125, 220, ${shades[k][c]})`;
        if (text === "#") cell.className = "xm-wall";
        if (fault && fault[0] === r && fault[1] === c) {
          cell.setAttribute("aria-invalid", "true");
          cell.title = message;
        }
      });
    });
    alert.textContent = message;
    root.classList.toggle("xm-invalid", Boolean(message));
    pager.replaceChildren();
    if (rows.length < height) {
      button(pager, "Previous", () => turn(-1));
      button(pager, "Next", () => turn(1));
      element("span", pager, {}, `Rows ${offset + 1} to ${offset + rows.length} of ${height.toLocaleString()}`);
    }
    if (held && cellAt(active)) {
      editor = cellAt(active).appendChild(held);
      if (typing) editor.focus();
    }
    mark();
  }

  function mark() {
    const { top, bottom, left, right } = selection();
    for (const cell of table.querySelectorAll("td")) {
      const [r, c] = cell.dataset.at.split(",").map(Number);
      cell.setAttribute("aria-selected", everything || (r >= top && r <= bottom && c >= left && c <= right));
      cell.classList.toggle("xm-active", r === active[0] && c === active[1]);
    }
    table.setAttribute("aria-activedescendant", `${prefix}-${active[0]}-${active[1]}`);
  }

  function moveTo([row, column], extend = false) {
    const clamp = (value, size) => Math.max(0, Math.min(value, size - 1));
    active = [clamp(row, view().height), clamp(column, view().width)];
    if (!extend) anchor = active;
    everything = false;
    if (cellAt(active)) cellAt(active).scrollIntoView({ block: "nearest", inline: "nearest" });
    else send("show", { row: active[0] });
    mark();
  }

  function turn(pages) {
    moveTo([view().offset + pages * model.get("page_rows"), active[1]]);
  }

  function startEditing(text) {
    editor = document.createElement("input");
    editor.setAttribute("aria-label", `${columnName(active[1])}${active[0] + 1}`);
    // Typed over, arrows move on as in a spreadsheet; after F2 they move within the text.
    editor.dataset.typedOver = text === "";
    editor.value = text ?? exactRows()[active[0] - view().offset]?.[active[1]] ?? "";
    editor.addEventListener("blur", () => finishEditing(true, false));
    (cellAt(active) ?? table).appendChild(editor).focus();
  }

  function finishEditing(keep, refocus = true) {
    if (!editor) return;
    const input = editor;
    editor = null;
    if (refocus) table.focus({ preventScroll: true });
    input.remove();
    if (!keep) return;
    if (cellAt(active)) cellAt(active).textContent = input.value;
    unconfirmed.set(active.join(), input.value);
    send("fill", { top: active[0], bottom: active[0], left: active[1], right: active[1], text: input.value });
  }

  function onKey(event) {
    const { key, shiftKey } = event;
    const command = (event.ctrlKey || event.metaKey) && !event.altKey;
    const back = shiftKey ? -1 : 1;
    const step = { Enter: [back, 0], Tab: [0, back] }[key] ?? STEPS[key];
    if (event.isComposing) return false;
    if (editor) {
      if (key === "Escape") finishEditing(false);
      else if (step && (!STEPS[key] || editor.dataset.typedOver === "true")) finishEditing(true);
      else return false;
    }
    // Tab leaves the grid at its edges, so the keyboard is never trapped.
    if (key === "Tab" && !cellAt([active[0], active[1] + back])) return false;
    if (step) {
      const far = command ? 1e9 : 1;
      moveTo([active[0] + far * step[0], active[1] + far * step[1]], shiftKey && key in STEPS);
    } else if (key === "PageDown" || key === "PageUp") turn(key === "PageDown" ? 1 : -1);
    else if (key === "Home" || key === "End") moveTo([active[0], key === "Home" ? 0 : 1e9], shiftKey);
    else if (key === "F2") startEditing(null);
    else if (key === "Delete" || key === "Backspace") send("fill", { ...selection(), text: "" });
    else if (command && key.toLowerCase() === "z") send(shiftKey ? "redo" : "undo");
    else if (command && key.toLowerCase() === "y") send("redo");
    else if (command && key.toLowerCase() === "a") {
      everything = true;
      send("select all");
      mark();
    } else {
      // The key itself then lands in the new editor.
      if (!command && (key.length === 1 || key === "Process" || key === "Dead")) startEditing("");
      return false;
    }
    return true;
  }

  function copied() {
    const { top, bottom, left, right } = selection();
    const { offset, height, whole } = view();
    const exact = exactRows();
    if (everything && exact.length < height) return whole;
    if (!everything && (top < offset || bottom >= offset + exact.length)) return null;
    const rows = everything ? exact : exact.slice(top - offset, bottom - offset + 1).map((row) => row.slice(left, right + 1));
    const field = (text) => (/["\t\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
    return rows.map((row) => row.map(field).join("\t") + "\r\n").join("");
  }

  function onClipboard(event) {
    if (document.activeElement !== table) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.type === "paste") return send("paste", { ...selection(), text: event.clipboardData.getData("text/plain") });
    const text = copied();
    if (!text) return void (alert.textContent = "Copy within one page, or press Ctrl+A to copy everything.");
    event.clipboardData.setData("text/plain", text);
    if (event.type === "cut") send("fill", { ...selection(), text: "" });
  }

  const place = (event) => event.target.closest("td")?.dataset.at.split(",").map(Number);
  table.addEventListener("mousedown", (event) => {
    if (!place(event) || event.target === editor || event.button) return;
    event.preventDefault();
    finishEditing(true);
    table.focus({ preventScroll: true });
    moveTo(place(event), event.shiftKey);
    dragging = true;
  });
  table.addEventListener("mouseover", (event) => dragging && place(event) && moveTo(place(event), true));
  table.addEventListener("dblclick", (event) => place(event) && !editor && startEditing(null));
  root.addEventListener("keydown", (event) => {
    event.stopPropagation();
    if (table.contains(event.target) && onKey(event)) event.preventDefault();
  });
  const listening = new AbortController();
  const options = { signal: listening.signal, capture: true };
  for (const type of ["copy", "cut", "paste"]) document.addEventListener(type, onClipboard, options);
  document.addEventListener("mouseup", () => {
    if (dragging && brush !== null) send("fill", { ...selection(), text: brush });
    dragging = false;
  }, options);

  for (const action of model.get("actions")) {
    button(tools, action, () => send(action.toLowerCase(), { row: active[0], column: active[1] }));
  }
  const picker = element("input", tools, { type: "file", accept: ".csv,.tsv,.txt,.xlsx", hidden: "" });
  button(tools, "Upload", () => picker.click());
  picker.addEventListener("change", async () => {
    const [file] = picker.files;
    if (file.size > 9e6) alert.textContent = "That file is over 9 MB. Read it in Python, and pass it to the panel.";
    else model.send({ action: "upload", name: file.name }, undefined, [await file.arrayBuffer()]);
    picker.value = "";
  });
  if (model.get("brushes").length) {
    const palette = root.insertBefore(element("div", root, { class: "xm-tools" }, "Paint:"), tools.nextSibling);
    for (const [name, text] of model.get("brushes")) {
      button(palette, name, (pressed) => {
        brush = brush === text ? null : text;
        for (const other of palette.children) other.setAttribute("aria-pressed", other === pressed && brush !== null);
      });
    }
  }
  model.on("change:view", draw);
  draw();
  return () => listening.abort();
}

export default { render };
