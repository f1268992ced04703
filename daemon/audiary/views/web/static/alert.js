import { change, find } from "./page.js";

const alert = +find("[data-alert]").dataset.alert;

async function judge(button, request) {
  button.disabled = true;
  if (await change({ alert, ...request })) location.reload();
  else button.disabled = false;
}

find("#normal")?.addEventListener("click", ({ target }) => judge(target, { command: "normal" }));
find("#name")?.addEventListener("submit", (event) => {
  event.preventDefault();
  judge(find("#name button"), { command: "name_alert", name: find("#name input").value });
});
