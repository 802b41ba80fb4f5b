// The examples. The build has compiled each, so it shows before the engine has started.

import { $, createElement } from "./dom.js";
import { getOptions } from "./state.js";

const fetchJson = async (name) => (await fetch(new URL(`examples/${name}.json`, import.meta.url))).json();
const examples = await fetchJson("index");
const toKey = (source, options) => JSON.stringify([source, Object.entries(options).sort()]);

export const getExampleState = (index) => ({ source: examples[index].source, ...examples[index].options });

// Returns the precomputed response for `state`, or undefined if it is not an unchanged example or cannot be fetched.
export async function fetchExampleResponse(state) {
  const key = toKey(state.source, getOptions(state));
  const index = examples.findIndex(({ source, options }) => toKey(source, options) === key);
  return index < 0 || state.recompile ? undefined : fetchJson(index).catch(() => undefined);
}

export function fillExampleMenu() {
  for (const [label, entries] of Map.groupBy(examples, (example) => example.section)) {
    const options = entries.map((example) => createElement("option", { value: examples.indexOf(example) }, example.title));
    $("examples").append(createElement("optgroup", { label }, ...options));
  }
}
