// Calls to the public API. A refusal is thrown with the problem document's words.
const TOKEN = "illumap-token";

const hasToken = () => sessionStorage.getItem(TOKEN) !== null;
export const setToken = (token) => sessionStorage.setItem(TOKEN, token);

export function pathOf(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

/** Of a field such as simulation.site.plot, only the end means something on a form. A file's fault stands under it. */
const endOf = (field) => (field === "file" ? [] : (field.match(/[a-z_]+(?=[.\d]*$)/) ?? []));
const wordsOf = ({ detail, errors }) =>
  errors?.map(({ field, detail }) => [...endOf(field), detail].join(": ")).join(". ") || detail;

async function send(method, path, body) {
  const isJson = body !== undefined && !(body instanceof FormData || body instanceof Blob);
  const headers = {
    ...(hasToken() && { Authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` }),
    ...(isJson && { "Content-Type": "application/json" }),
  };
  // With credentials, a 401 would open the browser's own password box.
  const request = { method, headers, body: isJson ? JSON.stringify(body) : body, credentials: "omit" };
  const response = await fetch(`/v1${path}`, request).catch(() => {
    throw Object.assign(new Error("illumap doesn't answer. Is it still running?"), { passing: true });
  });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("unauthorized"));
  const problem = await response.json().catch(() => ({ detail: `The server answered ${response.status}.` }));
  throw Object.assign(new Error(wordsOf(problem)), { status: response.status, passing: response.status > 500 });
}

export async function call(method, path, body) {
  const response = await send(method, path, body);
  return response.status === 204 ? null : response.json();
}

export const get = (path) => call("GET", path);

/** The items of every page of a list. */
export async function getAll(path, field) {
  const page = await get(path);
  return page.next ? [...page[field], ...(await getAll(page.next.replace("/v1", ""), field))] : page[field];
}

/** Waits for a piece of work, and throws unless it is done. */
export async function finished(job, path) {
  while (["queued", "running"].includes(job.state)) job = await get(`${path}/${job.id}?wait=60`);
  if (job.state !== "done") throw new Error(job.reason ?? `It was ${job.state}.`);
  return job;
}

export function upload(path, file, options) {
  const form = new FormData();
  Object.entries({ file, ...options }).forEach(([name, value]) => form.append(name, value));
  return call("POST", path, form);
}

export const dataUrl = (blob) =>
  new Promise((resolve) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result) });
    reader.readAsDataURL(blob);
  });

// A plain link or image could not send the token.
export const picture = async (path) => dataUrl(await (await send("GET", path)).blob());
export const download = async (path, name) => save(await (await send("GET", path)).blob(), name);

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
