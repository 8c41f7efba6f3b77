// The three buttons, for one case or for several.

import { all, call, one } from "./console.js";

export const SAID = { confirmed: "Confirmed", not_a_copy: "Not a copy", permitted: "Permitted" };
export const pairOf = (element) => JSON.parse(element.dataset.pair);

export function allowDecisions(allowed) {
  for (const button of all("[data-outcome]")) button.disabled = !allowed;
}

export function onDecision(handle) {
  for (const button of all("[data-outcome]")) {
    button.addEventListener("click", async () => {
      allowDecisions(false);
      try {
        await handle(button.dataset.outcome);
      } catch (error) {
        allowDecisions(true);
        throw error;
      }
    });
  }
}

/** The new verdict, or null if the upload had changed since the page was drawn. */
export async function decide(pair, outcome) {
  try {
    const response = await call("POST", "/v1/decisions", { ...pair, outcome, note: one("#note").value });
    return await response.json();
  } catch (error) {
    if (error.status === 409 || error.status === 404) return null;
    throw error;
  }
}
