// The state of the page, and what a coder can do to it.

import { $, drawChoice, drawProblem, drawRow, drawSheets, drawTask } from "./draw.js";
import { overview, rowsOf, save } from "./server.js";

export const state = { rows: [], at: 0, chosen: new Set(), history: [], view: null };

const current = () => state.rows[state.at];
const isMulti = () => state.task.type === "multi";

export function show(at) {
  state.at = Math.max(0, Math.min(at, state.rows.length));
  const code = current()?.code ?? "";
  const names = isMulti() ? code.split("|") : [code];
  state.chosen = new Set(state.task.labels.map(([name]) => name).filter((name) => names.includes(name)));
  drawRow(state);
}

/** The first text from `start` on that awaits a decision, or else the end of the sheet. */
export function firstOpen(start = 0) {
  const found = state.rows.findIndex((row, at) => at >= start && !row.code);
  return found < 0 ? state.rows.length : found;
}

async function load(view) {
  const about = await overview(view);
  const first = about.sheets.find((sheet) => sheet.left || sheet.differences) ?? about.sheets[0];
  view = view.sheet ? view : { ...view, sheet: first.name, settle: first.settles && !first.left };
  Object.assign(state, about, await rowsOf(view), { view });
  drawSheets(state);
}

export async function open(view) {
  await load(view);
  state.history = [];
  $("saved").textContent = "";
  drawProblem("");
  drawTask(state);
  show(firstOpen());
}

/** This tab's decisions that are not in the sheet any more. */
function erased() {
  const given = new Map(state.history.map(({ key, code }) => [key, code]));
  return state.rows.filter((row) => given.has(row.key) && given.get(row.key) !== row.code)
    .map((row) => [row, given.get(row.key)]);
}

/** Take in what other coders and programs have saved. */
export async function refresh() {
  const before = current();
  await load(state.view);
  await saveDraft();
  const at = before ? state.rows.findIndex((row) => row.key === before.key) : state.rows.length;
  if (at >= 0 && state.rows[at]?.code === before?.code) drawRow(Object.assign(state, { at }));
  else show(at < 0 ? firstOpen() : at);
  const count = erased().length;
  drawProblem(count ? `Another program has changed ${count} of the codes that you gave here.` : "", true);
}

export async function restore() {
  for (const [row, code] of erased()) await write(row, code);
  await refresh();
}

async function write(row, code) {
  await saveDraft();
  await save(state.view, row.key, "code", code);
  const sheet = state.sheets.find(({ name }) => name === state.view.sheet);
  sheet[state.view.settle ? "differences" : "left"] += !code - !row.code;
  row.code = code;
  if ($("restore").hidden) drawProblem("");
  drawSheets(state);
}

export async function decide(code) {
  const row = current();
  if (!row || !code) return;
  const before = row.code;
  await write(row, code);
  state.history.push({ key: row.key, before, code });
  $("saved").textContent = `Saved text ${state.at + 1}: ${code}`;
  show(before ? state.at + 1 : firstOpen(state.at));
  if (!current()) await refresh();
}

export async function choose(name) {
  if (!isMulti()) return decide(name);
  if (current() && !state.chosen.delete(name)) state.chosen.add(name);
  drawChoice(state);
}

export async function confirm() {
  if (!current()) return show(firstOpen());
  const names = state.task.labels.map(([name]) => name).filter((name) => state.chosen.has(name));
  if (isMulti()) await decide(names.join("|") || "none");
}

export async function undo() {
  const last = state.history.at(-1);
  const at = state.rows.findIndex((row) => row.key === last?.key);
  if (at >= 0) {
    await write(state.rows[at], last.before);
    $("saved").textContent = `Took back text ${at + 1}: ${last.code}`;
  }
  state.history.pop();
  show(at < 0 ? state.at : at);
}

export async function saveNote(note) {
  state.draft = { view: state.view, key: current().key, note }; // until it is on disk
  await saveDraft();
  $("saved").textContent = "Saved the note";
}

async function saveDraft() {
  const { view, key, note } = state.draft ?? {};
  const row = state.rows.find((one) => one.key === key);
  if (row && view === state.view) {
    await save(view, key, "note", note);
    row.note = note;
  }
  state.draft = null;
}
