// What every page shares: calls to the API, messages, and keys.

export const all = (selector, within = document) => [...within.querySelectorAll(selector)];
export const one = (selector) => document.querySelector(selector);

/** Sends a form as it is and anything else as JSON. Throws the server's reason, with its status. */
export async function call(method, path, body) {
  const headers = { "x-csrf-token": one("meta[name=csrf]").content };
  if (body !== undefined && !(body instanceof FormData)) {
    headers["content-type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(path, { method, headers, body });
  if (response.ok) return response;
  if (response.status === 401) location.reload();
  const problem = await response.json().catch(() => ({ detail: response.statusText }));
  throw Object.assign(new Error(problem.detail), { status: response.status });
}

let fading;

export function say({ text, failed = false, back }) {
  const toast = one("#toast");
  toast.replaceChildren(text);
  if (back) {
    const link = Object.assign(document.createElement("a"), { href: back, textContent: "Go back to it (U)" });
    link.dataset.key = "u";
    toast.append(link);
  }
  toast.classList.toggle("failed", failed);
  toast.hidden = false;
  clearTimeout(fading);
  if (!failed) fading = setTimeout(() => (toast.hidden = true), 8000);
}

/** Goes to an address, or reloads, and shows the message there. */
export function leave(address, message) {
  if (message) sessionStorage.setItem("message", JSON.stringify(message));
  if (address) location.assign(address);
  else location.reload();
}

/** Replaces one element by its fresh self. */
export async function refresh(selector) {
  const response = await call("GET", location.href);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector(selector);
  if (fresh) one(selector).replaceWith(fresh);
  else location.reload();
}

const isTyping = (target) => target.matches("textarea, select, input:not([type=checkbox], [type=range])");

/** Keys that are not meant for a field or for the browser. */
export function onKey(handle) {
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || isTyping(event.target)) return;
    if (handle(event.key.toLowerCase(), event)) event.preventDefault();
  });
}

onKey((key, event) => {
  const target = all("[data-key]").find((element) => element.dataset.key === key);
  // A key that is held down must not decide case after case.
  if (!target || event.repeat) return false;
  if (target.matches("input")) target.focus();
  else target.click();
  return true;
});

addEventListener("keydown", (event) => {
  if (event.key === "Escape" || (event.key === "Enter" && event.target.id === "note")) event.target.blur();
  if (event.key === "Escape") all(".enlarged").forEach((figure) => figure.classList.remove("enlarged"));
});

addEventListener("click", async ({ target }) => {
  if (target.closest("#toast")) one("#toast").hidden = true;
  if (!target.matches("input, button, kbd")) target.closest("figure.panel")?.classList.toggle("enlarged");
  const { call: line, body, ask, then, say: text } = target.closest("[data-call]")?.dataset ?? {};
  if (!line || (ask && !confirm(ask))) return;
  await call(...line.split(" "), body && JSON.parse(body));
  leave(then, text && { text });
});

addEventListener("unhandledrejection", ({ reason }) => say({ text: reason.message, failed: true }));

// A picture's box takes the picture's shape, so that the outline over it lands in the right place.
const fit = (image) => image.closest(".shot")?.style.setProperty("--shape", image.naturalWidth / image.naturalHeight);
document.addEventListener("load", ({ target }) => target.naturalWidth && fit(target), true);
all(".shot img").filter((image) => image.naturalWidth).forEach(fit);

const seconds = one("[data-refresh]")?.dataset.refresh;
if (seconds) setInterval(() => document.hidden || refresh("[data-refresh]"), seconds * 1000);

const message = sessionStorage.getItem("message");
sessionStorage.removeItem("message");
if (message) say(JSON.parse(message));
