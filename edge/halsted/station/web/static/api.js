// Talks to the station.

export function address(path, query = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null && value !== "")).toString();
  return given ? `${path}?${given}` : path;
}

async function request(path, options) {
  const offline = document.querySelector("#offline");
  let response;
  try {
    response = await fetch(`/api/${path}`, { headers: { "X-Halsted": "1" }, ...options });
  } catch {
    offline.hidden = Boolean(options?.signal?.aborted);
    throw new Error("The station does not answer.");
  }
  offline.hidden = true;
  if (response.status === 401) location.assign(`/login${location.hash}`);
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

export const get = (path, query, options) => request(address(path, query), options);
export const post = (path, body = {}) => request(path, { method: "POST", body: JSON.stringify(body) });
export const upload = (path, file) => request(address(path, { name: file.name }), { method: "POST", body: file });

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Runs the job again and again until the signal aborts. A page that nobody sees asks for nothing. */
export async function poll(signal, everyMs, job, { wait = false } = {}) {
  if (wait) await sleep(everyMs);
  while (!signal.aborted) {
    if (!document.hidden) await job().catch(console.warn);
    await sleep(everyMs);
  }
}
