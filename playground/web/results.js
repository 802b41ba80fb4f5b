// Renders the responses of the engine.

import { showPage } from "./diagram.js";
import { $, createElement, createListItems, createTable, renderVerdict } from "./dom.js";
import { saveFile } from "./downloads.js";
import { formatError, renderEditor } from "./editor.js";
import { isExercise } from "./state.js";

// The last response with a diagram, for the source and for the answer. It stays on the page while the text has an error.
const lastGood = {};
let displayedDiagram;

export const getDisplayedDiagram = () => displayedDiagram;

export function forgetDiagrams() {
  lastGood.source = lastGood.answer = undefined;
}

// `compilation` and `comparison` are the responses for `state`. Each is undefined if there is nothing to compute.
export function renderResults(state, compilation, comparison) {
  if (compilation?.diagram) lastGood.source = compilation;
  if (comparison?.diagram || !state.answer?.trim()) lastGood.answer = comparison?.diagram && comparison;
  const errors = [compilation?.error, comparison?.error].filter(Boolean);
  const editorErrors = ["source", "answer"].map((field) => {
    const isVisible = field === "answer" || !isExercise(state);
    const error = errors.find((error) => isVisible && error.field === field && !error.needsInstallation);
    renderEditor(field, error);
    return error;
  });
  const failure = [compilation, comparison].find((response) => response?.error && !editorErrors.includes(response.error));
  renderProblem(failure && !editorErrors[0] ? failure : undefined, !isExercise(state));
  $("reading").textContent = compilation?.reading?.join("\n") ?? "";
  if (compilation?.diagram) $("recompile-option").hidden = !compilation.isNet;
  renderComparison(comparison);
  $("view").hidden = !lastGood.answer;
  if (isExercise(state) || (state.view === "answer" && lastGood.answer)) renderNet(lastGood.answer, comparison, []);
  else renderNet(lastGood.source, compilation, listNotes(compilation));
}

function listNotes(compilation) {
  if (!compilation?.diagram) return [];
  if (!compilation.reachedTimeLimit) return compilation.notes;
  return [...compilation.notes, `the search reached its time limit; for all of it, run: ${compilation.command.line}`];
}

// Shows the error of `response` above the net, or hides that message if it is undefined.
export function renderProblem(response, mayShowCommand = true) {
  $("problem").hidden = !response;
  if (!response) return;
  const { error, command } = response;
  const prefix = error.isTooLarge ? "This is too large to run here. " : "";
  $("problem-text").textContent = prefix + formatError(error);
  $("command-advice").hidden = !(mayShowCommand && error.needsInstallation && command?.line);
  $("command").textContent = mayShowCommand ? (command?.line ?? "") : "";
  $("command-files").replaceChildren(
    ...Object.entries(command?.files ?? {}).map(([name, text]) =>
      createElement("button", { onclick: () => saveFile(name, text) }, `Download ${name}`),
    ),
  );
}

function renderComparison(comparison) {
  const { ports, status, notes = [], rows, counterexample = [] } = comparison ?? {};
  if (ports) $("ports").textContent = `Use these names: ${ports}.`;
  renderVerdict($("verdict"), status && comparison);
  const parts = [
    rows && createTable(rows, "The rows that differ"),
    counterexample.length && createElement("pre", { tabIndex: 0 }, counterexample.join("\n")),
    status && notes.length && createElement("ul", { className: "notes" }, ...createListItems(notes)),
  ];
  $("differences").replaceChildren(...parts.filter(Boolean));
}

function renderNet(response, latestResponse, notes) {
  const diagram = response?.diagram;
  document.body.classList.toggle("has-net", Boolean(diagram));
  $("stale").hidden = !diagram || response === latestResponse;
  $("notes").replaceChildren(...createListItems(notes));
  if (diagram === displayedDiagram) return;
  displayedDiagram = diagram;
  if (!diagram) return;
  $("size").textContent = diagram.size;
  $("details").textContent = diagram.details;
  renderVerdict($("proof"), diagram.proof);
  showPage(diagram.page);
  $("listing").textContent = diagram.listing;
  $("worked-section").hidden = !diagram.workedTable;
  if (diagram.workedTable) $("worked-table").replaceChildren(createTable(diagram.workedTable, "The worked table"));
}
