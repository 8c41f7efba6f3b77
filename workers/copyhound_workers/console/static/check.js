import { call, one } from "./console.js";

const drop = one("#drop");
let latest;

async function check(file) {
  if (!file) return;
  latest = file;
  const body = new FormData();
  body.set("file", file);
  body.set("uploader", one("#uploader").value.trim());
  one("#result").replaceChildren();
  drop.ariaBusy = true;
  try {
    const result = await (await call("POST", "/check", body)).text();
    if (file === latest) one("#result").innerHTML = result; // The server has escaped it.
  } finally {
    drop.ariaBusy = false;
  }
}

one("#file").addEventListener("change", ({ target }) => check(target.files[0]));
one("#uploader").addEventListener("change", () => check(latest));
addEventListener("paste", ({ clipboardData }) => check(clipboardData.files[0]));
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  check(event.dataTransfer.files[0]);
});
