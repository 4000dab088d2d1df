// Gives a trainee time to bring their hands to the bench.
import { sleep } from "./api.js";
import { h } from "./dom.js";
import { button } from "./widgets.js";

const SECONDS = 3;

/** Whether it ran out without being cancelled. */
export async function countdown() {
  const digit = h("b");
  const dialog = document.body.appendChild(h("dialog.countdown", h("p.advice", "Hands ready"), digit, button("Cancel", () => dialog.close())));
  dialog.showModal();
  for (let left = SECONDS; left > 0 && dialog.open; left--) {
    digit.textContent = left;
    await sleep(1000);
  }
  dialog.remove();
  return dialog.open;
}
