// Requests to the server. The token stays in the address's fragment, which browsers never send.

export async function request(method, path, body) {
  const headers = { Authorization: `Bearer ${location.hash.slice(1)}`, "Content-Type": "application/json" };
  const response = await fetch(`api/${path}`, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The editor has stopped. Your work is saved: run `uhdseg edit` again, and open its new address.");
  });
  if (!response.ok) {
    const answer = await response.json().catch(() => ({}));
    throw new Error(answer.error ?? `The editor answered ${response.status} ${response.statusText}.`);
  }
  return response;
}

export const json = async (path) => (await request("GET", path)).json();

export const bitmap = async (response) => createImageBitmap(await response.blob());
