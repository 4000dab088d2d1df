// It stands alone, because no other script is served before login.
const form = document.querySelector("form");
const problem = document.querySelector("[role=alert]");

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  problem.hidden = true;
  try {
    const body = JSON.stringify(Object.fromEntries(new FormData(form)));
    const response = await fetch("/api/login", { method: "POST", headers: { "X-Halsted": "1" }, body });
    if (response.ok) return location.replace("/" + location.hash);
    problem.textContent = (await response.json()).error;
  } catch {
    problem.textContent = "The station does not answer.";
  }
  problem.hidden = false;
});
