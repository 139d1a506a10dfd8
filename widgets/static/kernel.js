// Numbers each request, and notices when Python does not answer: typing would then be lost.
const PATIENCE = 1500;

function connect(model, el, onChange) {
  const name = Math.random().toString(36).slice(2);
  let sent = 0, heard = 0, timer = null, silent = false, broken = false, waiting = [];
  const gone = () => broken || Boolean(el.closest(".jupyter-widgets-disconnected"));

  function watch() {
    clearTimeout(timer);
    timer = heard < sent ? setTimeout(() => { silent = true; onChange(); }, PATIENCE) : null;
  }

  return {
    name,
    get heard() { return heard; },
    get problem() {
      if (gone()) return "The kernel has stopped. Run this cell again to go on editing.";
      return silent ? "Waiting for Python. If the kernel has stopped, run this cell again." : "";
    },
    send(action, more = {}, buffers = undefined) {
      try {
        if (!gone()) model.send({ action, number: [name, ++sent], ...more }, undefined, buffers);
      } catch {
        broken = true;
      }
      if (gone()) onChange();
      else if (timer === null) watch();
      return sent;
    },
    hear(number) {
      if (number?.[0] !== name || number[1] <= heard) return;
      [heard, silent] = [number[1], false];
      watch();
      if (heard === sent) waiting.splice(0).forEach((resolve) => resolve());
    },
    answered: () => new Promise((resolve) => waiting.push(resolve)),
  };
}
