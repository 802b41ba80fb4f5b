// Connects the fields to the engine: each change cancels the work in progress and computes what it outdates.

import { reportEngineStatus, setBusy } from "./activity.js";
import { $ } from "./dom.js";
import { rasterizeSvg, saveFile } from "./downloads.js";
import { renderEditor } from "./editor.js";
import { Engine } from "./engine.js";
import { fetchExampleResponse, fillExampleMenu, getExampleState } from "./examples.js";
import { forgetDiagrams, getDisplayedDiagram, renderProblem, renderResults } from "./results.js";
import { bindSharingEvents } from "./sharing.js";
import { encodeBase64, formatLink, getOptions, isExercise, parseLink, readState, writeState } from "./state.js";

const TYPING_DELAY_MS = 40,
  LINK_DELAY_MS = 400, // Safari limits how often the history may change
  QUICK_SEARCH_SECONDS = 0.3,
  SEARCH_SECONDS = 10,
  MAX_FILE_BYTES = 1_000_000;
const engine = new Engine(reportEngineStatus);
const lastResponses = new Map(); // by kind: the request as JSON, and its response
let controller = new AbortController(), // aborted by Stop and by the next change
  typingTimer,
  linkTimer;

// Returns the response to `request` from `computeResponse`, or the previous one of its kind if the request is the same.
async function reuseResponse(request, signal, computeResponse) {
  const key = JSON.stringify(request),
    previous = lastResponses.get(request.kind);
  if (previous?.key === key) return previous.response;
  const response = await computeResponse();
  if (!signal.aborted && !response.error) lastResponses.set(request.kind, { key, response });
  return response;
}

// Returns the compile response for `state`. If the search is long, `showPreview` first gets the best net so far.
function compileSource(state, signal, showPreview) {
  const request = { kind: "compile", source: state.source, options: getOptions(state), recompile: "recompile" in state };
  return reuseResponse(request, signal, async () => {
    const quickRequest = { ...request, allows_preview: true, time_limit: QUICK_SEARCH_SECONDS };
    const quickResponse = (await fetchExampleResponse(state)) ?? (await engine.send(quickRequest, signal));
    if (!quickResponse.isPreview && !quickResponse.reachedTimeLimit) return quickResponse;
    const preview = { ...quickResponse, reachedTimeLimit: false };
    if (preview.diagram) showPreview({ ...preview, notes: ["this is the best net so far; the search continues"] });
    const response = await engine.send({ ...request, time_limit: SEARCH_SECONDS }, signal);
    if (response.diagram || !signal.aborted || !preview.diagram) return response;
    return { ...preview, notes: ["the search was stopped, so a smaller net may exist"] };
  });
}

function compareAnswer(state, signal) {
  const { source, answer = "" } = state;
  const request = { kind: "compare", source, options: getOptions(state), answer, requires_net: "requires-net" in state };
  return reuseResponse(request, signal, () => engine.send({ ...request, time_limit: SEARCH_SECONDS }, signal));
}

async function updateResults() {
  const state = readState(),
    { signal } = controller;
  const renderIfCurrent = (...responses) => signal === controller.signal && renderResults(state, ...responses);
  let compilation, comparison;
  if (state.source.trim()) {
    // The comparison goes first, since it is quick and the search may not be.
    if (isExercise(state) || state.answer?.trim()) comparison = await compareAnswer(state, signal);
    if (!isExercise(state))
      compilation = await compileSource(state, signal, (preview) => renderIfCurrent(preview, comparison));
  }
  renderIfCurrent(compilation, comparison);
  if (signal === controller.signal) setBusy(false);
}

function scheduleUpdate(delay = 0) {
  controller.abort();
  controller = new AbortController();
  setBusy(true);
  clearTimeout(typingTimer);
  typingTimer = setTimeout(updateResults, delay);
}

function showState(state) {
  clearTimeout(linkTimer);
  writeState(state);
  if (isExercise(state) || document.body.matches(".exercise")) {
    forgetDiagrams();
    renderResults(state);
  }
  document.body.classList.toggle("exercise", isExercise(state));
  $("task").textContent = state.task || "Find an answer that equals the hidden logic.";
  $("ports").textContent = "";
  $("answer-hint").textContent =
    isExercise(state) && state["requires-net"]
      ? `Write a net, one unit on each line, ${state.model === "threshold" ? "without vetoes" : "without negative weights"}.`
      : "Write an expression or a net by hand. It is proved equal to the logic, or you see where it differs.";
  for (const field of ["source", "answer"]) renderEditor(field);
  scheduleUpdate();
}

// Shows `state` as a new history entry, so that Back restores what the user had typed.
function navigateToState(state) {
  history.replaceState(null, "", formatLink(readState()));
  history.pushState(null, "", formatLink(state));
  showState(state);
}

function showLinkedState() {
  try {
    showState(parseLink() ?? getExampleState(0));
  } catch {
    renderProblem({ error: { message: "The key in this exercise's link is damaged. Ask for the whole link again." } });
  }
}

async function openFile(file, field) {
  const response =
    file.size > MAX_FILE_BYTES
      ? { error: { message: "the file is too large for the browser; pass it to `mplogic compile` instead" } }
      : await engine.send({ kind: "import", name: file.name, content: encodeBase64(new Uint8Array(await file.arrayBuffer())) });
  if (response.error) return renderProblem({ error: { message: `${file.name}: ${response.error.message}` } });
  const { text, format } = response;
  navigateToState({ ...readState(), [field]: text, ...(field === "source" && { "read-as": format, inputs: "", outputs: "" }) });
}

async function downloadNet(extension) {
  const { net, page } = getDisplayedDiagram();
  if (extension === "json" || extension === "html") return saveFile(`net.${extension}`, extension === "json" ? net : page);
  const response = await engine.send({ kind: "export", net, extension: extension === "png" ? "svg" : extension });
  if (response.error) return renderProblem(response);
  saveFile(`net.${extension}`, extension === "png" ? await rasterizeSvg(response.text) : response.text);
}

function handleEdit({ target }) {
  if (!target.name) return;
  if (target.matches("textarea")) renderEditor(target.id);
  if (target.name === "source") $("examples").value = "";
  scheduleUpdate(TYPING_DELAY_MS);
  clearTimeout(linkTimer);
  linkTimer = setTimeout(() => history.replaceState(null, "", formatLink(readState())), LINK_DELAY_MS);
}

function bindFileEvents() {
  $("open-file").onclick = () => $("file").click();
  $("file").onchange = async () => {
    if ($("file").files.length) await openFile($("file").files[0], "source");
    $("file").value = "";
  };
  for (const type of ["dragover", "dragleave", "drop"])
    addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dragging", type === "dragover");
      const isAnswer = isExercise(readState()) || $("answer-section").contains(event.target);
      if (type === "drop") openFile(event.dataTransfer.files[0], isAnswer ? "answer" : "source");
    });
}

document.querySelector("main").addEventListener("input", handleEdit);
// The format of an opened file or an example does not apply to a text that replaces it.
$("source").addEventListener("beforeinput", ({ target: { selectionStart, selectionEnd, value } }) => {
  if (value && selectionEnd - selectionStart === value.length) $("fields").elements["read-as"].value = "";
});
addEventListener("hashchange", showLinkedState);
$("examples").onchange = () => $("examples").value && navigateToState(getExampleState($("examples").value));
$("stop").onclick = () => controller.abort();
for (const button of $("downloads").querySelectorAll("button")) button.onclick = () => downloadNet(button.value);
bindFileEvents();
bindSharingEvents();
fillExampleMenu();
showLinkedState();
