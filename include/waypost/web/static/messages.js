// Asking the server, and telling the user how it went.

import { logIn } from "./frame.js";

const [toast, message, remedy] = ["toast", "message", "remedy"].map((id) => document.getElementById(id));

let timer;

// It goes once it can have been read, and not while it is pointed at.
function hideAfter(seconds) {
  timer = setTimeout(() => (toast.matches(":hover") ? hideAfter(2) : say("")), 1000 * seconds);
}

// One that ends in … stays until the work has ended. `offer` is a button beside it: its label, what it does, and perhaps a key.
export function say(text, { failed = false, offer } = {}) {
  const parts = text.split("`").map((part, nth) => (nth % 2 ? Object.assign(document.createElement("code"), { textContent: part }) : part));
  message.replaceChildren(...parts);
  toast.hidden = !text;
  clearTimeout(timer);
  if (text && !text.endsWith("…")) hideAfter((failed || offer ? 30 : 6) + text.length / 20);
  toast.classList.toggle("bad", failed);
  Object.assign(remedy, { hidden: !offer, textContent: offer?.label ?? "", onclick: offer?.act });
  remedy.dataset.key = offer?.key ?? "";
}

export const complain = (error) => say(error.message, { failed: true, offer: error.status === 401 ? { label: "Log in", act: logIn } : undefined });

export const forgetFailure = () => toast.classList.contains("bad") && say("");

export function reloadSaying(text) {
  sessionStorage.waypostSaid = text;
  location.reload();
}

export async function request(url, options) {
  const answer = await fetch(url, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server does not answer. Check that Waypost is running.");
  });
  if (answer.ok) return answer;
  const { detail } = await answer.json().catch(() => ({}));
  const known = { 401: "Your login has expired.", 403: "Your Airflow role does not allow this. Ask an administrator." }[answer.status];
  const text = known ?? (typeof detail === "string" ? detail : `The server answered ${answer.status}. Its log has the cause.`);
  throw Object.assign(new Error(text), { status: answer.status });
}

export async function send(url, body, method = "POST") {
  return (await request(url, { method, body, headers: { "Content-Type": "application/json" } })).json();
}

document.getElementById("dismiss").onclick = () => say("");
say(sessionStorage.waypostSaid ?? "");
sessionStorage.removeItem("waypostSaid");
