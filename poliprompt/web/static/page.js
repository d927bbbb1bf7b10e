// Keys and clicks.

import { choose, confirm, decide, firstOpen, open, refresh, restore, saveNote, show, state, undo } from "./coding.js";
import { $, drawProblem, labelButtons } from "./draw.js";

let queue = Promise.resolve();
let failures = 0;
let waitingNote = null; // the last action in the queue, if it is a note that more typing can join

/** Actions run in turn. A failure drops those that wait, since they were meant for later texts. */
function act(action) {
  const before = failures;
  waitingNote = null;
  queue = queue.then(() => before === failures && action()).catch((error) => {
    failures += 1;
    waitingNote = null;
    drawProblem(error.message);
  });
}

const toText = () => $("paper").focus({ preventScroll: true });

const BUTTONS = {
  back: () => show(state.at - 1),
  next: () => show(state.at + 1),
  skip: () => decide(state.skip),
  resume: () => show(firstOpen()),
  undo,
  confirm,
  restore,
};
const KEYS = { arrowleft: "back", b: "back", arrowright: "next", s: "skip", u: "undo", enter: "confirm" };
const FIELDS = { n: "note", "/": "find" };

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!button) return;
  if (button.parentNode === $("labels")) act(() => choose(button.value));
  else if (BUTTONS[button.id]) act(BUTTONS[button.id]);
  else act(() => open({ ...state.view, sheet: button.value, settle: button.name === "settle" }).then(toText));
  if (event.detail) toText(); // after the mouse, Enter must not press this button again
});

const labelFor = (key) => labelButtons().find((button) => button.getAttribute("aria-keyshortcuts") === key);

/** The key's character, or its place on keyboards whose script or number row is another. */
function keyOf(event) {
  const key = event.key.toLowerCase();
  return KEYS[key] || FIELDS[key] || labelFor(key) ? key : event.code.replace(/^(Key|Digit)/, "").toLowerCase();
}

document.addEventListener("keydown", (event) => {
  if (event.target.matches("input, textarea")) return leaveField(event);
  const key = keyOf(event);
  const label = labelFor(key)?.value;
  const command = event.ctrlKey || event.metaKey;
  if (event.altKey || (command && event.key !== "z")) return;
  if (key === "enter" && event.target.matches("button, summary")) return;
  if (!(command || KEYS[key] || FIELDS[key] || label)) return;
  event.preventDefault();
  if (event.repeat && !key.startsWith("arrow")) return; // a held key must not code unread texts
  if (command) act(undo);
  else if (FIELDS[key]) $(FIELDS[key]).focus();
  else act(label ? () => choose(label) : BUTTONS[KEYS[key]]);
});

function leaveField(event) {
  if (event.isComposing || event.shiftKey || !["Enter", "Escape"].includes(event.key)) return;
  event.preventDefault();
  if (event.target === $("find")) {
    const matches = labelButtons().filter((button) => !button.hidden);
    const typed = $("find").value.trim().toLowerCase();
    const best = matches.find((button) => button.value.toLowerCase() === typed) ?? matches[0];
    if (event.key === "Enter" && typed && best) act(() => choose(best.value));
    $("find").value = "";
    findLabels();
  }
  toText();
}

function findLabels() {
  const typed = $("find").value.trim().toLowerCase();
  for (const button of labelButtons()) button.hidden = !button.value.toLowerCase().includes(typed);
}
$("find").addEventListener("input", findLabels);

// A note belongs to the text that shows once earlier keys have had their effect.
$("note").addEventListener("input", () => {
  const note = $("note").value;
  if (waitingNote) return void (waitingNote.note = note);
  const job = { note };
  act(() => {
    if (waitingNote === job) waitingNote = null;
    return saveNote(job.note);
  });
  waitingNote = job;
});

$("coder").addEventListener("change", () => {
  const coder = $("coder").value.trim();
  act(async () => {
    await open({ ...state.view, coder, settle: false }).finally(() => ($("coder").value = state.view.coder));
    history.replaceState(null, "", `?${new URLSearchParams({ coder })}`);
  });
});

addEventListener("focus", () => act(() => state.view && refresh()));

$("coder").value = new URLSearchParams(location.search).get("coder") ?? "";
act(() => open({ coder: $("coder").value }).then(toText));
