// Calls to the server. A refusal becomes an Error with the server's words.

export const address = (path, query = {}) => `api/${path}?${new URLSearchParams(query)}`;

async function call(url, options) {
  const reply = await fetch(url, options).catch(() => {
    throw new Error("objrec ui does not answer. The page goes on once it is back.");
  });
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

export const get = (path, query, options) => call(address(path, query), options);

export const post = (path, fields = {}) =>
  call(address(path), { method: "POST", body: JSON.stringify(fields) });

export const upload = (path, file, query = {}) =>
  call(address(path, { ...query, file: file.name }), { method: "POST", body: file });
