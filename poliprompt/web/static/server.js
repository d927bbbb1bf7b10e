// Talking to the server. A view is `{ sheet, coder, settle }`.

const STOPPED = "The page cannot reach PoliPrompt. Your earlier decisions are saved. " +
  "Run “poliprompt label” again, and use the link that it prints.";

async function call(path, { coder, settle }, options) {
  const query = new URLSearchParams({ coder, ...(settle && { settle: "" }) });
  const response = await fetch(`${path}?${query}`, options).catch(() => null);
  const content = await response?.json().catch(() => null);
  if (!response?.ok) throw new Error(content?.error ?? STOPPED);
  return content;
}

export const overview = (view) => call("sheets", view);

export const rowsOf = (view) => call(`sheets/${view.sheet}`, view);

/** Resolves once the value is on disk. `field` is "code" or "note". */
export async function save(view, key, field, value) {
  await call(`sheets/${view.sheet}/${encodeURIComponent(key)}/${field}`, view, {
    method: "PUT",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(value),
    keepalive: true, // it outlives a tab that is closed
  }).catch((error) => {
    throw new Error(`Not saved. ${error.message}`);
  });
}
