// Buttons that write, and uploads.

import { update } from "./live.js";
import { complain, request, say, send } from "./messages.js";
import { localise } from "./times.js";

// Until the page shows the outcome, nothing in it can be pressed a second time.
async function working(text, work) {
  const main = document.querySelector("main");
  main.inert = true;
  main.dataset.keep = "";
  say(text);
  const show = await work().then((said) => () => say(said), (error) => () => complain(error));
  delete main.dataset.keep;
  await update();
  main.inert = false;
  show();
}

// Airflow's frame forbids confirm(). Resolves to what was entered, or to nothing.
function confirmed(button) {
  const dialog = document.getElementById("confirm");
  dialog.querySelector("h2").textContent = `${button.textContent}?`;
  dialog.querySelector("#question").replaceChildren(button.querySelector("template").content.cloneNode(true));
  localise(dialog);
  say("");
  dialog.returnValue = "";
  dialog.querySelector("#cancel").onclick = () => dialog.close();
  dialog.onchange = () => {
    const inputs = [...dialog.querySelectorAll("[name=input]")];
    inputs[0]?.setCustomValidity(inputs.some((one) => one.checked) ? "" : "Tick at least one.");
  };
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes" && new FormData(dialog.querySelector("form")))));
}

document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-post]");
  // As it was when pressed, since the page goes on updating behind the question.
  const { post, method, body, done } = { ...button?.dataset };
  const entered = button && (await confirmed(button));
  if (!entered) return;
  const url = new URL(post, location.href);
  for (const [name, value] of entered) url.searchParams.append(name, value);
  working("Working…", () => send(url, body, method).then(({ detail }) => done ?? detail));
});

function receipt({ detail, version, summary = [], warnings, ...answer }) {
  return detail ?? [answer.new ? `Version ${version} is now the latest.` : `That is version ${version} already.`, ...summary, ...warnings].join(" ");
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.dataset.upload) return;
  event.preventDefault();
  const options = { method: "POST", body: form.querySelector("input").files[0], headers: { "Content-Type": "application/octet-stream" } };
  const [query, preview] = [new URLSearchParams(new FormData(form)), document.getElementById("preview")];
  const previewAt = event.submitter?.value;
  preview?.replaceChildren();
  working(previewAt ? "Building a preview…" : "Uploading…", async () => {
    if (!previewAt) return receipt(await (await request(`${form.dataset.upload}?${query}`, options)).json());
    preview.innerHTML = await (await request(`${previewAt}?as=html&${query}`, options)).text();
    return "";
  });
});
