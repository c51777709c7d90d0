// The server's HTTP interface. The key travels only in a header.

const KEY = "graphray.key";
const PART_BYTES = 2 ** 24;
const PENDING = 202;

export const storedKey = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);
export const keepKey = (key, storage) => storage.setItem(KEY, key);

export function forgetKey() {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
}

export async function request(path, { json, headers, ...options } = {}) {
  const key = storedKey();
  let response;
  try {
    response = await fetch(path, {
      ...(json && { method: "POST", body: JSON.stringify(json) }),
      ...options,
      headers: { Accept: "application/json", ...(key && { Authorization: `Bearer ${key}` }), ...headers },
    });
  } catch {
    throw new Error("The server does not answer. Check that graphray serve is still running.");
  }
  if (response.ok) return response;
  const { error, code } = await response.json().catch(() => ({}));
  if (response.status === 401) dispatchEvent(new CustomEvent("signed-out", { detail: error }));
  throw Object.assign(new Error(error ?? `The server answered ${response.status}.`), { code });
}

export const ask = async (path, options) => (await request(path, options)).json();

// A whole number too large for JavaScript, such as an id, stays as it was written.
async function exactly(response) {
  const keep = (_, value, { source = "" } = {}) => (/^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? source : value);
  return JSON.parse(await response.text(), keep);
}

export class Session {
  constructor(id) {
    this.id = id;
    this.path = `sessions/${encodeURIComponent(id)}`;
  }

  ask(path, options) {
    return ask(this.path + path, options);
  }

  async blob(path) {
    return (await request(this.path + path)).blob();
  }

  async download(path, filename) {
    const href = URL.createObjectURL(new Blob([await this.blob(path)], { type: "application/octet-stream" }));
    Object.assign(document.createElement("a"), { href, download: filename }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  // Waits for the answer, however long. `onJob` hears the job's id if it does not come within a second.
  async call(tool, args = {}, onJob = () => {}) {
    const post = (name, json) =>
      request(`${this.path}/tools/${name}`, { json: { arguments: json }, headers: { Prefer: "wait=1" } });
    let response = await post(tool, args);
    let reply = await exactly(response);
    if (response.status === PENDING) onJob(reply.job_id);
    // Short waits take turns on the browser's few connections.
    while (response.status === PENDING) {
      response = await post("get_job_result", { job_id: reply.job_id, wait: 1 });
      reply = await exactly(response);
    }
    return reply;
  }

  async upload(file, onProgress) {
    for (let offset = 0; offset === 0 || offset < file.size; offset += PART_BYTES) {
      onProgress(offset / (file.size || 1));
      await this.ask(`/files/${encodeURIComponent(file.name)}`, {
        method: offset ? "PATCH" : "PUT",
        headers: { "Upload-Offset": offset, "Upload-Length": file.size, Prefer: "wait=3600" },
        body: file.slice(offset, offset + PART_BYTES),
      });
    }
  }
}
