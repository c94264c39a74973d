const facts = JSON.parse(byId("facts").textContent);

const withFields = (path, fields) => `${path}?${fieldsOf(fields)}`;
const videoUrl = (id, part = "") => `/api/videos/${encodeURIComponent(id)}${part && `/${part}`}`;
const thumbnailUrl = (id, time) => withFields(videoUrl(id, "thumbnail"), { time });

// Throws an error whose message is a sentence for the user, unless the request was aborted.
async function ask(url, options = {}) {
  const response = await fetch(new URL(url, location.origin), options).catch(() => {
    options.signal?.throwIfAborted();
    throw new Error("The server does not answer. Is vidsift serve still running?");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: `the server failed (${response.status})` }));
  throw new Error(`${error[0].toUpperCase()}${error.slice(1)}.`);
}

const askJson = async (url, options) => (await ask(url, options)).json();
