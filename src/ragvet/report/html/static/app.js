// The keys for labelling. Every page works without them.

const form = document.getElementById("verdicts");
const rows = form ? [...form.querySelectorAll("fieldset")] : [];
let current = 0;
let sent = false;

function moveTo(index) {
  current = Math.min(Math.max(index, 0), rows.length - 1);
  rows.forEach((row, at) => row.classList.toggle("current", at === current));
}

function send(target) {
  // A key that is held down must not label the next case too.
  if (target && !sent) {
    sent = true;
    target.requestSubmit();
  }
}

function answer(value) {
  rows[current].querySelector(`input[value="${value}"]`).checked = true;
  moveTo(current + 1);
}

// These are the keys' places, so they also work while a Korean keyboard layout is on.
const keys = {
  KeyU: () => send(document.getElementById("undo")),
  ...(form && {
    KeyY: () => answer("yes"),
    KeyN: () => answer("no"),
    KeyS: () => answer(""),
    KeyJ: () => moveTo(current + 1),
    KeyK: () => moveTo(current - 1),
    Enter: () => send(form),
    KeyA: () => {
      rows.forEach((row) => (row.querySelector('input[value="yes"]').checked = true));
      send(form);
    },
  }),
};

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("textarea, select, input:not([type=radio])");
  const pressing = event.code === "Enter" && event.target.matches("a, button, summary");
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  if (keys[event.code] && !typing && !pressing && !modified && !event.repeat) {
    event.preventDefault();
    keys[event.code]();
  }
});
window.addEventListener("pageshow", () => (sent = false));
rows.forEach((row, at) => row.addEventListener("focusin", () => moveTo(at)));
moveTo(0);
