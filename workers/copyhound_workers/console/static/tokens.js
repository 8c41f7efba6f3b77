import { call, one, refresh } from "./console.js";

one("#new-token").addEventListener("submit", async (event) => {
  event.preventDefault();
  const response = await call("POST", "/v1/tokens", Object.fromEntries(new FormData(event.target)));
  one("#created code").textContent = (await response.json()).token;
  one("#created").hidden = false;
  event.target.reset();
  await refresh("#tokens");
});
