// A button that asks Python for a file and hands it to the browser.
function render({ model, el }) {
  const button = el.appendChild(document.createElement("button"));
  button.className = "xm-button";
  button.textContent = "Export to Excel";
  let waiting = false; // Only the view that asked saves the file.
  button.addEventListener("click", () => {
    waiting = true;
    model.send({});
  });
  model.on("msg:custom", ({ name }, [content]) => {
    if (!waiting) return;
    waiting = false;
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([content]));
    link.download = name;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  });
}

export default { render };
