"use strict";
// What both pages share. Keys and source lines are untrusted, so they are inserted only as text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const findElement = (selector) => document.querySelector(selector);
const sumValues = (items, value) => items.reduce((total, item) => total + (value(item) ?? 0), 0);
const formatCount = (number) => number.toLocaleString("en-US");

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}
const createCode = (text) => createElement("code", {}, text);

const createLine = (label, ...content) => createElement("p", {}, createElement("span", { className: "muted" }, `${label} `), ...content);
const splitPrefix = (prefix) => prefix.match(/:*[^:]+:+/g) ?? [];
const getSearchText = (row) => [row.pattern, row.glob, row.service, ...(row.uses ?? []).flatMap((use) => [use.path, use.source])].join("\n").toLowerCase();

function createSourceLines(family) {
  return [
    ...(family.uses ?? []).map((use) => createLine(`${use.path}:${use.line} · ${use.command}`, createCode(use.source))),
    ...(family.settings ?? []).map((setting) => createLine("Setting", createCode(`${setting.name} = ${setting.value ?? "(no value)"}`))),
  ];
}

function showHeader(title, subtitles, totals) {
  document.title = findElement("h1").textContent = title;
  findElement("#subtitle").textContent = subtitles.join(" · ");
  for (const [name, value] of Object.entries(totals)) {
    findElement("#totals").append(createElement("div", {}, createElement("dt", {}, name), createElement("dd", {}, value)));
  }
}

const createList = (items, describe) => createElement("ul", {}, ...items.map((item) => createElement("li", {}, ...describe(item))));

function showList(container, title, items, describe) {
  if (items?.length) findElement(container).append(createElement("section", {}, createElement("h2", {}, title), createList(items, describe)));
}
