// Buttons that write, uploads, and links that leave the console.

const message = document.getElementById("message");

export function say(text, failed = false) {
  message.textContent = text;
  message.hidden = !text;
  message.classList.toggle("bad", failed);
}

export async function request(url, options) {
  const answer = await fetch(url, options);
  if (answer.ok) return answer;
  const { detail } = await answer.json().catch(() => ({}));
  if (answer.status === 401) throw new Error("Your login has expired. Reload the page.");
  throw new Error(typeof detail === "string" ? detail : `The server answered ${answer.status}.`);
}

async function post(button, url, options, describe) {
  button.disabled = true;
  try {
    const answer = await request(url, { method: "POST", ...options });
    sessionStorage.waypostSaid = describe(await answer.json());
    location.reload();
  } catch (error) {
    say(error.message, true);
    button.disabled = false;
  }
}

async function preview(button, url, options) {
  const shown = document.getElementById("preview");
  shown.replaceChildren();
  button.disabled = true;
  say("Building a preview…");
  try {
    shown.innerHTML = await (await request(url, { method: "POST", ...options })).text();
    say("");
  } catch (error) {
    say(error.message, true);
  }
  button.disabled = false;
}

// Airflow's frame forbids confirm().
function confirmed(title, question) {
  const dialog = document.getElementById("confirm");
  dialog.querySelector("h2").textContent = `${title}?`;
  dialog.querySelector("p").textContent = question;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

// The frame may neither open a tab nor lead its parent away, but a link in the parent may.
function openOutside(link) {
  const twin = Object.assign(top.document.createElement("a"), { href: link.href, rel: "noopener noreferrer" });
  twin.target = link.origin === location.origin ? "_self" : "_blank";
  twin.click();
}

document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[href]");
  if (link && (link.origin !== location.origin || "airflow" in link.dataset)) {
    event.preventDefault();
    openOutside(link);
  }
  const button = event.target.closest("[data-post]");
  if (button && (await confirmed(button.textContent, button.dataset.question))) {
    const options = { body: button.dataset.body, headers: { "Content-Type": "application/json" } };
    post(button, button.dataset.post, options, (answer) => button.dataset.done ?? answer.detail);
  }
});

document.querySelector("[data-upload]")?.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = event.target;
  const options = { body: form.querySelector("input").files[0], headers: { "Content-Type": "application/octet-stream" } };
  const query = new URLSearchParams(new FormData(form));
  if (event.submitter?.value) return preview(event.submitter, `${event.submitter.value}?as=html&${query}`, options);
  post(form.querySelector("button:not([value])"), `${form.dataset.upload}?${query}`, options, (answer) =>
    answer.detail ?? [answer.new ? `Version ${answer.version} is now the latest.` : `That is version ${answer.version} already.`, ...(answer.summary ?? []), ...answer.warnings].join(" "),
  );
});

say(sessionStorage.waypostSaid ?? "");
sessionStorage.removeItem("waypostSaid");

if (document.querySelector("[data-watch]")) {
  setInterval(() => document.querySelector("dialog[open], input:focus") || location.reload(), 5000);
}
