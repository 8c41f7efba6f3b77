import { all, leave, onKey, one } from "./console.js";
import { SAID, allowDecisions, decide, onDecision, pairOf } from "./deciding.js";

const pair = pairOf(one("#case"));
const overlay = one("#overlay");

onDecision(async (outcome) => {
  if (await decide(pair, outcome)) {
    leave(one("#onward").href, { text: `${SAID[outcome]}: ${pair.upload_id}`, back: location.href });
  } else {
    leave(null, { text: "This upload changed while you looked, so your decision was not recorded.", failed: true });
  }
});

// A key pressed twice must not decide a case whose pictures were never on the screen.
Promise.allSettled(all(".shot img").map((image) => image.decode())).then(() => allowDecisions(true));

if (overlay) {
  const slider = overlay.querySelector("input");
  const wipe = () => overlay.style.setProperty("--wipe", `${slider.value}%`);
  const show = (mode) => {
    overlay.className = `shot ${mode}`;
    for (const button of all("[data-mode]")) button.ariaPressed = button.dataset.mode === mode;
    localStorage.setItem("overlay", mode);
  };
  slider.addEventListener("input", wipe);
  for (const button of all("[data-mode]")) button.addEventListener("click", () => show(button.dataset.mode));
  onKey((key) => {
    const step = { arrowleft: -5, arrowright: 5 }[key];
    if (!step) return false;
    show("wipe");
    slider.valueAsNumber += step;
    wipe();
    return true;
  });
  show(localStorage.getItem("overlay") ?? "wipe");
}
