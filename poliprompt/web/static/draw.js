// Showing the state. What people and models wrote is only ever set as text.

const KEYS = "1234567890acdefghijklmopqrtvwxyz"; // b, n, s and u are taken
const MANY_LABELS = 10;
const HINTS = {
  single: "",
  multi: "Choose all that apply, then press Enter.",
  ordinal: "The scale runs from low to high.",
};

export const $ = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function fillList(id, pairs) {
  const entries = pairs.map(([title, value]) => [element("dt", {}, title), element("dd", {}, value)]);
  $(id).replaceChildren(...entries.flat());
}

export const labelButtons = () => [...$("labels").children];

export function drawTask({ task, skip }) {
  // On a scale of -1, 0 and 1, the key 1 must not give -1.
  const digits = task.labels.map(([name]) => name).filter((name) => /^\d$/.test(name));
  const spare = [...KEYS].filter((key) => !digits.includes(key));
  const buttons = task.labels.map(([name, definition]) => {
    const key = digits.includes(name) ? name : spare.shift();
    const words = element("span", { dir: "auto" }, element("b", {}, name), element("small", {}, definition));
    const button = element("button", { value: name }, element("kbd", { hidden: !key }, key ?? ""), words);
    if (key) button.setAttribute("aria-keyshortcuts", key);
    return button;
  });
  $("labels").replaceChildren(...buttons);
  $("question").textContent = task.question;
  $("hint").textContent = HINTS[task.type];
  $("hint").hidden = !HINTS[task.type];
  $("instructions").textContent = task.instructions;
  $("codebook").hidden = !task.instructions;
  $("find").hidden = task.labels.length <= MANY_LABELS;
  $("confirm").hidden = task.type !== "multi";
  $("skip").hidden = !skip;
  document.querySelector("main").hidden = false;
}

export function drawSheets({ sheets, view }) {
  const tab = (title, sheet, settle) => {
    const button = element("button", { value: sheet, name: settle ? "settle" : "code" }, title);
    button.setAttribute("aria-current", sheet === view.sheet && settle === view.settle);
    return button;
  };
  const tabs = sheets.flatMap(({ name, rows, left, settles, differences }) => [
    tab(`${name} ${rows - left}/${rows}`, name, false),
    ...(settles ? [tab(`Settle ${name} (${differences})`, name, true)] : []),
  ]);
  $("sheets").replaceChildren(...tabs);
  const coders = new Set(sheets.flatMap((sheet) => sheet.coders));
  $("others").textContent = `Named coders: ${[...coders].join(", ")}. To code the same texts, type your name under Coder.`;
  $("others").hidden = !coders.size || Boolean(view.coder) || view.settle;
  $("coders").replaceChildren(...[...coders].map((value) => element("option", { value })));
}

/** The labels that are chosen, and what can be done now. */
export function drawChoice({ rows, at, chosen, history, skip }) {
  const row = rows[at];
  for (const button of labelButtons()) {
    button.setAttribute("aria-pressed", chosen.has(button.value));
    button.disabled = !row;
  }
  $("confirm").firstChild.textContent = chosen.size ? `Save ${chosen.size} chosen` : "None applies";
  $("skip").setAttribute("aria-pressed", row?.code === skip);
  for (const id of ["confirm", "next", "skip", "note", "find"]) $(id).disabled = !row;
  $("back").disabled = at === 0;
  $("undo").disabled = history.length === 0;
}

export function drawRow(state) {
  const { rows, at, agreement } = state;
  const row = rows[at];
  const left = rows.filter((one) => !one.code).length;
  Object.assign($("progress"), { max: rows.length || 1, value: rows.length - left });
  $("place").textContent = row ? `Text ${at + 1} of ${rows.length}` : "End of the sheet";
  if ($("text").dataset.key !== row?.key) {
    $("text").dataset.key = row?.key;
    $("text").textContent = row?.text ?? "";
    $("paper").scrollTop = 0;
  }
  if (document.activeElement !== $("note")) $("note").value = row?.note ?? "";
  fillList("evidence", row?.evidence ?? []);
  fillList("figures", agreement);
  $("agreement").hidden = agreement.length === 0;
  $("end").hidden = Boolean(row);
  if (!row) drawEnd(state, left);
  drawChoice(state);
}

function drawEnd({ rows, sheets, view, run_file }, left) {
  const sheet = sheets.find(({ name }) => name === view.sheet);
  const coded = `Every text is done.${sheet.differences ? ` To settle differences, choose “Settle ${sheet.name}” above.` : ""}`;
  const done = view.settle ? "No difference is left to settle." : coded;
  $("outcome").textContent = left ? `${left} of ${rows.length} texts still await a decision.` : done;
  $("resume").hidden = !left;
  $("then").hidden = Boolean(left || sheet.left || sheet.differences);
  $("command").textContent = `poliprompt ${sheet.command} ${run_file}`;
  const tally = new Map();
  for (const { code } of rows) if (code) tally.set(code, (tally.get(code) ?? 0) + 1);
  fillList("tally", [...tally].sort((a, b) => b[1] - a[1]));
}

export function drawProblem(message, canRestore = false) {
  $("problem").hidden = !message;
  $("cause").textContent = message;
  $("restore").hidden = !canRestore;
}
