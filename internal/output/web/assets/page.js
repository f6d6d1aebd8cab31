// Keeps the page current: it asks for it again, and edits only what differs, so that focus, selection and scrolling stay.
"use strict";

const interval = 1500;
const patience = 15000;
const namesShown = 12;
const byId = (id) => document.getElementById(id);

let tag = "";
let latest = null;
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

const keyOf = (node) => `${node.nodeName} ${node.id ?? ""} ${node.dataset?.key ?? ""}`;

// A section in which the reader has selected text stays as it is until they let go.
function held(element) {
  if (!element.matches("section, .notice, .facts")) return false;
  const selection = getSelection();
  const holds = !selection.isCollapsed && selection.containsNode(element, true);
  element.classList.toggle("held", holds);
  if (!element.className) element.removeAttribute("class");
  return holds;
}

// Nodes that stay are never moved, since moving one takes its focus away.
function syncChildren(shown, fresh) {
  const spare = Map.groupBy(shown.childNodes, keyOf);
  const places = new Map([...shown.childNodes].map((child, i) => [child, i]));
  let last = -1;
  const pairs = [...fresh.childNodes].map((child) => {
    const same = child.nodeType === Node.ELEMENT_NODE ? spare.get(keyOf(child)) ?? [] : [];
    while (same.length && places.get(same[0]) < last) same.shift();
    const kept = same.shift();
    if (kept) last = places.get(kept);
    return [kept, child];
  });
  const staying = new Set(pairs.map(([kept]) => kept));
  for (const child of places.keys()) if (!staying.has(child)) child.remove();
  let next = shown.firstChild;
  for (const [kept, child] of pairs) {
    if (kept) {
      next = kept.nextSibling;
      sync(kept, child);
    } else {
      shown.insertBefore(child.cloneNode(true), next);
    }
  }
}

function sync(shown, fresh) {
  if (shown.hasAttribute("data-local") || held(shown) || shown.isEqualNode(fresh)) return;
  syncAttributes(shown, fresh);
  syncChildren(shown, fresh);
}

function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

// The name of a state finds that state alone, so that "ready" does not find "not ready".
function findNodes() {
  if (!byId("find")) return;
  const wanted = byId("find").value.trim().toLowerCase();
  const cells = [...document.querySelectorAll(".cells i")];
  const byState = (cell) => cell.title.split("\n")[0].endsWith(`: ${wanted}`) || cell.classList[0].toLowerCase() === wanted;
  const byText = (cell) => cell.title.toLowerCase().split("\n", 2).join("\n").includes(wanted);
  const matches = new Set(cells.filter(wanted === "ready" || cells.some(byState) ? byState : byText));
  for (const cell of cells) cell.classList.toggle("passed", !matches.has(cell));
  const lines = [...matches].slice(0, namesShown).map((cell) => cell.title);
  if (matches.size > namesShown) lines.push(`and ${matches.size - namesShown} more`);
  setText("found", wanted ? lines.join("\n\n") || "No node matches." : "");
}

function searchHistory() {
  const wanted = byId("search").value.trim().toLowerCase();
  const entries = [...document.querySelectorAll(".history li")];
  for (const entry of entries) entry.hidden = !`${entry.dataset.group} ${entry.textContent}`.toLowerCase().includes(wanted);
  if (wanted && byId("earlier")) byId("earlier").open = true;
  setText("searched", wanted ? `${entries.filter((entry) => !entry.hidden).length} of the latest ${entries.length} match.` : "");
}

function find() {
  findNodes();
  searchHistory();
}

function showLink(alive) {
  document.body.classList.toggle("stale", !alive);
  Object.assign(byId("link"), { hidden: false, className: alive ? "pill good" : "pill bad", textContent: alive ? "Live" : "Offline" });
  if (byId("lost").hidden === alive) return;
  byId("lost").hidden = alive;
  byId("lost").textContent = alive ? "" :
    `The daemon has not answered since ${byId("clock").textContent}, so this is out of date. ` +
    "The page keeps trying. A port-forward ends with its pod, and must be started again.";
}

function answered(request) {
  const fresh = request.status === 200 && request.response?.getElementById("main") ? request.response : null;
  if (fresh) {
    tag = request.getResponseHeader("ETag") ?? "";
    document.title = fresh.title;
    latest = fresh;
  }
  if (fresh || (latest && document.querySelector(".held"))) {
    for (const part of document.querySelectorAll("[data-live]")) sync(part, latest.getElementById(part.id));
    find();
  }
  const alive = fresh !== null || request.status === 304;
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
  const name = target.title.slice(0, target.title.indexOf(": ") + 1);
  byId("find").value = byId("find").value === name ? "" : name;
  find();
});
showLink(true);
timer = setTimeout(refresh, interval);
