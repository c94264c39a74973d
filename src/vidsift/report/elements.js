"use strict";
// Users' text enters the page only as text nodes, never as markup.
const byId = (id) => document.getElementById(id);

// An attribute whose value is a function is a listener. Children that are empty are left out.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[name] = value;
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}
const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function refill(node, ...children) {
  node.replaceChildren();
  return fill(node, {}, children);
}

function clock(seconds, decimals = 1) {
  const tenths = Math.round(seconds * 10), minutes = Math.floor(tenths / 600);
  const exact = ((tenths % 600) / 10).toFixed(1).padStart(4, "0");
  const rest = decimals ? exact : exact.slice(0, 2);
  if (minutes < 60) return `${minutes}:${rest}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

const fieldsOf = (fields) => new URLSearchParams(Object.entries(fields).filter(([, value]) => value || value === 0));

// `ranges` count code points, as Python does.
function marked(text, ranges = []) {
  const letters = [...text], parts = [];
  let done = 0;
  for (const [from, to] of [...ranges].sort((a, b) => a[0] - b[0])) {
    if (to <= done) continue;
    const start = Math.max(from, done);
    parts.push(letters.slice(done, start).join(""), html("mark", {}, letters.slice(start, to).join("")));
    done = to;
  }
  return [...parts, letters.slice(done).join("")];
}
