// The line that says what the engine is doing, and the Stop button.

import { $ } from "./dom.js";

const DISPLAY_DELAY_MS = 300; // shorter work shows nothing, so that typing does not flicker
let downloadedFraction, // undefined once the engine is ready
  activity,
  displayTimer;

function renderActivity() {
  const isStarting = downloadedFraction !== undefined;
  $("progress").hidden = !isStarting && !activity;
  if (downloadedFraction < 1) $("progress").value = downloadedFraction;
  else $("progress").removeAttribute("value");
  const startText = downloadedFraction < 1 ? "loading the compiler" : "starting the compiler";
  $("activity-text").textContent = isStarting ? startText : (activity ?? "");
  $("stop").hidden = isStarting || !activity;
}

// Receives the status reports of `Engine`.
export function reportEngineStatus(type, value) {
  if (type === "activity") activity &&= value;
  else downloadedFraction = type === "download" ? value : undefined;
  renderActivity();
}

export function setBusy(isBusy) {
  $("results").ariaBusy = isBusy;
  clearTimeout(displayTimer);
  activity = undefined;
  renderActivity();
  if (!isBusy) return;
  displayTimer = setTimeout(() => {
    activity = "working";
    renderActivity();
  }, DISPLAY_DELAY_MS);
}
