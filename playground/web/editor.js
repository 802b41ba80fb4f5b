// The two text editors, `source` and `answer`, and the mark at the position of an error.

import { $, createElement } from "./dom.js";

// Copies the text of the editor `field` to the layer behind it, and shows `error` there and below it.
export function renderEditor(field, error) {
  const textarea = $(field),
    layer = textarea.previousElementSibling;
  const createLine = (line, index) => {
    const parts = index + 1 === error?.line ? markColumn(line, error.column) : [line];
    return createElement("span", { className: line.startsWith("#") ? "comment" : "" }, ...parts, "\n");
  };
  const fragment = new DocumentFragment();
  for (const line of textarea.value.split("\n").map(createLine)) fragment.append(line);
  layer.replaceChildren(fragment);
  textarea.ariaInvalid = Boolean(error);
  $(`${field}-error`).textContent = error ? formatError(error) : "";
}

// Returns the nodes of `line` with a mark on the 1-based `column`, which may follow the last character, or on all of it.
function markColumn(line, column) {
  if (!column) return [createElement("mark", {}, line)];
  const characters = [...line]; // Python counts code points
  const mark = createElement("mark", {}, characters[column - 1] ?? " ");
  return [characters.slice(0, column - 1).join(""), mark, characters.slice(column).join("")];
}

export function formatError({ line, column, message }) {
  const location = [line && `Line ${line}`, line && column && `column ${column}`].filter(Boolean).join(", ");
  return location ? `${location}: ${message}` : message;
}
