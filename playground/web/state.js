// The state of the page: an object of strings, kept in the form's fields and in the fragment of the link.
// It has `source`, `answer`, `view`, `recompile` and the options that are not at their defaults, by flag. An exercise
// also has `task` and `requires-net`, and its link holds the source as `key`, in base 64, so that it is not read by accident.

import { $, createElement } from "./dom.js";

const EXERCISE_KEYS = ["task", "requires-net"];
const NON_OPTION_KEYS = ["source", "answer", "view", "recompile", ...EXERCISE_KEYS];
const form = $("fields");
let exercise = {};

export const isExercise = (state) => "task" in state;
export const getOptions = (state) =>
  Object.fromEntries(Object.entries(state).filter(([key]) => !NON_OPTION_KEYS.includes(key)));

export function readState() {
  const entries = [...new FormData(form)].filter(([, value]) => value);
  return { ...Object.fromEntries(entries), source: $("source").value, ...exercise };
}

export function writeState(state) {
  const entries = Object.entries(state).filter(([key]) => EXERCISE_KEYS.includes(key));
  exercise = isExercise(state) ? Object.fromEntries(entries) : {};
  for (const field of [...form.elements].filter((field) => field.name)) setField(field, state[field.name] ?? "");
  if ([...$("more-options").querySelectorAll("[name]")].some((field) => field.value)) $("more-options").open = true;
}

// A select gains an option for an unlisted `value`, so that the engine can accept it or explain the error.
function setField(field, value) {
  if (field.matches("[type=radio], [type=checkbox]")) field.checked = field.value === value;
  else {
    if (field.matches("select") && ![...field.options].some((option) => option.value === value))
      field.append(createElement("option", { value }, value));
    field.value = value;
  }
}

export function formatLink(state) {
  const parameters = new URLSearchParams(state);
  if (isExercise(state)) {
    parameters.delete("source");
    parameters.set("key", encodeBase64(new TextEncoder().encode(state.source)));
  }
  // Chat programs cut a link at trailing punctuation, which URLSearchParams leaves unescaped.
  const fragment = `${parameters}`.replace(/[.*_-]$/, (character) => `%${character.charCodeAt(0).toString(16)}`);
  return `${location.href.split("#")[0]}#${fragment}`;
}

// Returns the state in the current link, or undefined if it has none. Throws if an exercise's key is damaged.
export function parseLink() {
  const { key, ...state } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  if (key === undefined) return "source" in state ? state : undefined;
  const bytes = Uint8Array.from(atob(key), (character) => character.charCodeAt(0));
  return { task: "", ...state, source: new TextDecoder("utf-8", { fatal: true }).decode(bytes) };
}

export const encodeBase64 = (bytes) => btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
