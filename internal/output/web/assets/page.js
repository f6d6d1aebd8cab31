// Keeps the page current: it asks for it again, and edits only what differs, so that focus, selection and scrolling stay.
"use strict";

const interval = 1500;
const patience = 15000;
const namesShown = 12;
const byId = (id) => document.getElementById(id);

let tag = "";
let heard = new Date();
let asking = false;
let timer;

function syncAttributes(shown, fresh) {
  for (const { name } of [...shown.attributes]) {
    // Whether a list is unfolded is the reader's choice.
    if (name !== "open" && !fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
}

function sync(shown, fresh) {
  if (shown.nodeName !== fresh.nodeName || shown.id !== fresh.id) {
    shown.replaceWith(fresh);
  } else if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (shown.data !== fresh.data) shown.data = fresh.data;
  } else if (!shown.hasAttribute("data-local") && !shown.isEqualNode(fresh)) {
    syncAttributes(shown, fresh);
    const before = [...shown.childNodes];
    const after = [...fresh.childNodes];
    after.forEach((child, i) => (i < before.length ? sync(before[i], child) : shown.append(child)));
    before.slice(after.length).forEach((child) => child.remove());
  }
}

function find() {
  if (!byId("find")) return;
  const wanted = byId("find").value.trim().toLowerCase();
  const matches = [];
  for (const cell of document.querySelectorAll(".cells i")) {
    const match = cell.title.toLowerCase().includes(wanted);
    cell.classList.toggle("passed", !match);
    if (match) matches.push(cell.title);
  }
  const lines = matches.slice(0, namesShown);
  if (matches.length > namesShown) lines.push(`and ${matches.length - namesShown} more`);
  const text = wanted ? lines.join("\n") || "No node matches." : "";
  if (byId("found").textContent !== text) byId("found").textContent = text;
}

function showLink(alive) {
  document.body.classList.toggle("stale", !alive);
  Object.assign(byId("link"), { hidden: false, className: alive ? "pill good" : "pill bad", textContent: alive ? "Live" : "Offline" });
  if (byId("lost").hidden === alive) return;
  byId("lost").hidden = alive;
  byId("lost").textContent = alive ? "" :
    `The daemon has not answered since ${heard.toLocaleTimeString()} by your clock, so this is out of date. ` +
    "The page keeps trying. A port-forward ends with its pod, and must be started again.";
}

function answered(request) {
  const fresh = request.status === 200 && request.response?.getElementById("main") ? request.response : null;
  if (fresh) {
    tag = request.getResponseHeader("ETag") ?? "";
    document.title = fresh.title;
    for (const part of document.querySelectorAll("[data-live]")) sync(part, fresh.getElementById(part.id));
    find();
  }
  const alive = fresh !== null || request.status === 304;
  if (alive) heard = new Date();
  showLink(alive);
}

// A tab that nobody sees asks for nothing, so the daemon reads nothing for it.
function refresh() {
  clearTimeout(timer);
  if (document.hidden || asking) return;
  asking = true;
  // Unlike fetch, this parses a document without handing a string to the DOM, which the page's policy forbids.
  const request = new XMLHttpRequest();
  request.open("GET", location.pathname);
  Object.assign(request, { responseType: "document", timeout: patience });
  if (tag) request.setRequestHeader("If-None-Match", tag);
  request.onloadend = () => {
    asking = false;
    timer = setTimeout(refresh, interval);
    answered(request);
  };
  request.send();
}

document.addEventListener("visibilitychange", refresh);
document.addEventListener("input", find);
// A touch screen has no tooltips.
document.addEventListener("click", ({ target }) => {
  if (!target.matches(".cells i")) return;
  const name = target.title.slice(0, target.title.lastIndexOf(":") + 1);
  byId("find").value = byId("find").value === name ? "" : name;
  find();
});
showLink(true);
timer = setTimeout(refresh, interval);
