// The form that registers a work or changes its rights.

import { all, call, leave, one } from "./console.js";

const form = one("#rights");
const field = (name) => form.elements[name];
const textOf = (input) => input.value.trim() || null;

function rights() {
  const texts = ["title", "holder", "published_at", "paused_until"].map((name) => [name, textOf(field(name))]);
  const partsOf = (row) => all("input", row).map((input) => [input.dataset.part, textOf(input)]);
  return {
    ...Object.fromEntries(texts),
    holder_accounts: field("holder_accounts").value.split("\n").map((line) => line.trim()).filter(Boolean),
    licences: all("#licences .licence").map((row) => Object.fromEntries(partsOf(row))),
    shadow: field("shadow").checked,
    free: field("free").checked,
  };
}

const shown = rights();

/** Only what was changed here is sent, so that a change made elsewhere meanwhile survives. */
function changes() {
  const differs = ([name, value]) => JSON.stringify(value) !== JSON.stringify(shown[name]);
  return Object.fromEntries(Object.entries(rights()).filter(differs));
}

async function register() {
  const id = encodeURIComponent(field("reference_id").value.trim());
  const exists = (await fetch(`/v1/references/${id}`)).ok;
  if (exists && !confirm("A work has this id. Replace its picture?")) return;
  const body = new FormData();
  body.set("file", field("file").files[0]);
  body.set("rights", JSON.stringify(changes()));
  const answer = await (await call("PUT", `/v1/references/${id}`, body)).json();
  leave(`/reference?id=${id}`, { text: answer.outcome === "held" ? "Held as a conflict." : "Registered." });
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (!form.dataset.path) return register();
  await call("PATCH", form.dataset.path, changes());
  leave(null, { text: "Saved." });
});

form.addEventListener("click", ({ target }) => {
  if (target.id === "add-licence") one("#licences").append(one("#new-licence").content.cloneNode(true));
  if (target.matches("[data-remove]")) target.closest(".licence").remove();
});

field("file")?.addEventListener("change", ({ target }) => (field("reference_id").value ||= target.files[0].name));
