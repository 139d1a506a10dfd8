// Text goes in through textContent, so a label is never markup.
function element(tag, parent, attributes = {}, text = "") {
  const svg = tag === "svg" || parent instanceof SVGElement;
  const node = svg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

function button(parent, text, onClick) {
  const node = element("button", parent, { type: "button" }, text);
  node.addEventListener("click", () => onClick(node));
  return node;
}

// Builds a part of the page again only when its data change, so a click or an open list survives.
function redrawn(parent, build) {
  let last;
  return (...data) => {
    const key = JSON.stringify(data);
    if (key === last) return;
    last = key;
    parent.replaceChildren();
    build(...data);
  };
}

// Says so when a scrolling box hides some columns.
function watchOverflow(box, note) {
  const check = () => {
    note.textContent = box.scrollWidth > box.clientWidth + 1 ? "Scroll sideways for more columns." : "";
  };
  new ResizeObserver(check).observe(box);
  return () => requestAnimationFrame(check);
}

const count = (number) => number.toLocaleString("en-US");

function columnName(index) {
  const letter = String.fromCharCode(65 + (index % 26));
  return index < 26 ? letter : columnName(Math.floor(index / 26) - 1) + letter;
}
