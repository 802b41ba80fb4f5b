// Builders of page content. Text only ever enters the page as text nodes.

export const $ = (id) => document.getElementById(id);

export function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export const createListItems = (texts) => texts.map((text) => createElement("li", {}, text));

// Shows `verdict`, an object with a status and a text, in `element`. Without one, it clears the element.
export function renderVerdict(element, verdict) {
  element.textContent = verdict?.text ?? "";
  element.dataset.status = verdict?.status ?? "";
}

// Returns a scrollable table for the result of the engine's `serialize_grid`. `label` is its accessible name.
export function createTable({ header, rows, columnSpec, groupSize, isTruncated }, label) {
  const classNames = columnSpec
    .match(/\|?[cl]/g)
    .map((column) => `${column.startsWith("|") ? "border-left" : ""} ${column.endsWith("l") ? "align-left" : ""}`);
  const createRow = (tag, cells) =>
    createElement("tr", {}, ...cells.map((cell, index) => createElement(tag, { className: classNames[index] }, cell)));
  const table = createElement("table", {}, createElement("thead", {}, createRow("th", header)));
  for (let start = 0; start < rows.length; start += groupSize)
    table.createTBody().append(...rows.slice(start, start + groupSize).map((cells) => createRow("td", cells)));
  if (isTruncated) table.createCaption().append(`Only the first ${rows.length / groupSize} rows are listed.`);
  return createElement("div", { className: "table-region", tabIndex: 0, role: "region", ariaLabel: label }, table);
}
