import { all, leave, onKey, one } from "./console.js";
import { SAID, allowDecisions, decide, onDecision, pairOf } from "./deciding.js";

const rows = all(".cases li");
const boxOf = (row) => row.querySelector("input");
const selected = () => rows.filter((row) => boxOf(row).checked);
const cases = (count) => `${count} ${count === 1 ? "case" : "cases"}`;

function count() {
  one("#selected")?.replaceChildren(selected().length ? `${cases(selected().length)} selected` : "");
  allowDecisions(selected().length > 0);
}

for (const row of rows) {
  // A reload must not leave ticks on rows that now hold other cases.
  boxOf(row).checked = false;
  boxOf(row).addEventListener("change", count);
}

one("#all")?.addEventListener("click", () => {
  const tick = selected().length < rows.length;
  for (const row of rows) boxOf(row).checked = tick;
  count();
});

onKey((key, { target }) => {
  const at = rows.indexOf(target.closest(".cases li"));
  if (key === "j" || key === "k") rows[key === "j" ? at + 1 : at - 1]?.querySelector("a").focus();
  else if (key === " " && at >= 0 && target.matches("a")) boxOf(rows[at]).click();
  else return false;
  return true;
});

onDecision(async (outcome) => {
  const pairs = selected().map(pairOf);
  // One upload may have several cases here, and each of our own decisions moves its revision on.
  const revisions = new Map();
  let made = 0;
  for (const pair of pairs) {
    const expected_revision = revisions.get(pair.upload_id) ?? pair.expected_revision;
    const issued = await decide({ ...pair, expected_revision }, outcome);
    if (issued) {
      revisions.set(pair.upload_id, issued.revision);
      made += 1;
    }
  }
  const missed = pairs.length - made;
  const rest = missed ? ` ${cases(missed)} had changed meanwhile, and stayed as they were.` : "";
  leave(null, { text: `${SAID[outcome]}: ${cases(made)}.${rest}`, failed: missed > 0 });
});
