// The server's data, and the addresses of pages.

const TITLES = { 404: "Not found", 410: "Undone by a rewind", 503: "The store is out of reach" };

export async function ask(path, body = {}) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(`inspector/${path}`, {
    method: "POST",
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
    body: JSON.stringify(body),
  }).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.ok) return response.json();
  if (response.status === 401) dispatchEvent(new Event("unauthorized"));
  const { error } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error?.message ?? `The server answered ${response.status}.`), {
    title: TITLES[response.status],
    final: response.status < 500,
  });
}

// Values go through JSON's escapes, as a URL cannot hold a lone surrogate.
export function address(page, fields = {}) {
  const given = Object.entries(fields).filter(([, value]) => value);
  const query = new URLSearchParams(given.map(([name, value]) => [name, JSON.stringify(`${value}`).slice(1, -1)]));
  return `#/${page}${given.length ? `?${query}` : ""}`;
}

export function currentAddress() {
  const [page, query] = location.hash.slice(2).split("?");
  const fields = [...new URLSearchParams(query)].map(([name, value]) => [name, JSON.parse(`"${value}"`)]);
  return { page: page || "list", fields: Object.fromEntries(fields) };
}

export const remember = (page, fields) => history.replaceState(null, "", address(page, fields));
