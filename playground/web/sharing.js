// Copies the link to the current state, and builds the link to an exercise.

import { $ } from "./dom.js";
import { formatLink, getOptions, readState } from "./state.js";

const CONFIRMATION_MS = 1_500;

async function copyLink(button, link) {
  try {
    await navigator.clipboard.writeText(link);
  } catch {
    return prompt("Copy this link:", link); // the clipboard needs HTTPS and a permission
  }
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy link"), CONFIRMATION_MS);
}

function updateExerciseLink() {
  const state = readState();
  $("exercise-link").value = $("preview-exercise").href = formatLink({
    task: $("exercise-task").value,
    ...($("exercise-requires-net").checked && { "requires-net": "1" }),
    ...getOptions(state),
    source: state.source,
  });
}

export function bindSharingEvents() {
  $("copy-link").onclick = () => copyLink($("copy-link"), formatLink(readState()));
  $("copy-exercise").onclick = () => copyLink($("copy-exercise"), $("exercise-link").value);
  $("exercise-dialog").oninput = updateExerciseLink;
  $("create-exercise").onclick = () => {
    updateExerciseLink();
    $("exercise-dialog").showModal();
  };
}
