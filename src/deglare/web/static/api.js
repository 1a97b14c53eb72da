// Requests to the server. An error has the reply's `status`, or none if there was no reply.

const BUSY_TRIES = 30;
const UNSENT = "The file could not be sent. Is deglare serve still running, and the file still there?";

const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));

export const refusal = (message, status) => Object.assign(new Error(message), { status });

export const info = (async () => {
  for (;;) {
    try {
      const response = await fetch("api/info");
      if (response.ok) return await response.json();
    } catch {
      // The server may be restarting.
    }
    await pause(1000);
  }
})();

// Gives what `read` makes of the reply.
export async function post(path, { marks, ...fields }, signal, read) {
  const body = new FormData(), limit = (await info).upload_mb;
  if (fields.image?.size > limit * 1e6) {
    throw refusal(`${fields.image.name} is over this server's limit of ${limit} MB.`, 413);
  }
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  if (marks?.length) body.append("marks", new Blob([JSON.stringify(marks)]));
  const lost = () => {
    signal.throwIfAborted();
    throw new Error(UNSENT);
  };
  for (let tries = BUSY_TRIES; ; tries--) {
    const response = await fetch(path, { method: "POST", body, signal }).catch(lost);
    if (response.ok) {
      const reply = await read(response).catch(lost);
      signal.throwIfAborted();
      return reply;
    }
    if (!response.headers.has("Retry-After") || !tries) {
      const reply = await response.json().catch(() => ({}));
      throw refusal(reply.error ?? "The server failed on this picture.", response.status);
    }
    await pause(1000);
  }
}

// A reply of several files, as blobs by name, and its facts.
export async function readForm(response) {
  const { facts, ...files } = Object.fromEntries(await response.formData());
  return { files, ...JSON.parse(await facts.text()) };
}
