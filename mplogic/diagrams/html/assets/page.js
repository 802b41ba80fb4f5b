// The state of the page, its controls, and the diagram.

const PLAY_INTERVAL_MS = 700,
  LEVEL_DELAY_MS = 140,
  MAX_DISPLAYED_OUTPUTS = 32;
let inputSequence = structuredClone(net?.inputSequence); // the inputs at each step; one step if the net has no delays
let t = inputSequence?.length - 1; // the displayed step
let editedUnits = structuredClone(net?.units),
  trace = [],
  originalTrace = [];
let selectedSignal, hoveredSignal, playTimer;
const invalidFields = new Map(); // the text and the error message of each field that holds no number, even while it is hidden
const findUnit = (units, signal) => units.find((unit) => unit.signal === signal);
const isChanged = (part, original, key) =>
  Number(part[key]) !== Number(original[key]) ||
  (isIntegerText(part[key]) && isIntegerText(original[key]) && part[key] !== original[key]);
const marks = [...svg.querySelectorAll('[data-tag]:not([data-tag=""])')].map((node) => {
  const [kind, ...numbers] = node.dataset.tag.split(" ");
  return { node, kind, signal: +numbers[0], numbers: numbers.map(Number), text: node.textContent };
});

// Appends to `steps` the simulation of the remaining steps of `inputSequence`, and returns it.
function extendTrace(units, steps) {
  while (steps.length < inputSequence.length)
    steps.push(simulateStep(units, computeInputSignals(inputSequence[steps.length]), steps));
  return steps;
}

// Discards the simulation from step `from` on, and renders the page again.
function recomputeFrom(from) {
  [trace, originalTrace] = [trace.slice(0, from), originalTrace.slice(0, from)];
  renderPage();
}

function renderPage() {
  const current = extendTrace(editedUnits, trace)[t],
    inputs = inputSequence[t];
  const changed = editedUnits.some(
    ({ synapses, ...unit }, u) =>
      isChanged(unit, net.units[u], "threshold") ||
      synapses.some((synapse, s) => isChanged(synapse, net.units[u].synapses[s], "weight")),
  );
  const [invalid] = invalidFields.values();
  const overflows = current.results.some((result) => !Number.isFinite(result.excess));
  const errorMessage = invalid?.message ?? (overflows ? "These numbers are too large." : "");
  document.body.classList.toggle("has-error", Boolean(errorMessage));
  $("undo").hidden = !changed && ![...invalidFields.keys()].some((key) => key.startsWith("unit"));
  $("inputs")
    .querySelectorAll("button")
    .forEach((button, i) => {
      button.setAttribute("aria-pressed", inputs[i] === 1);
      button.firstChild.textContent = `${getSignalName(i)} = ${formatNumber(inputs[i])}`;
    });
  renderDiagram(current, inputs, errorMessage);
  renderOutputs(current, inputs, errorMessage);
  renderExplanation();
  // An original that is known to be wrong is not a reference for the edited net.
  const comparesWithOriginal = changed && !net.expectedOutputs;
  let score = "";
  if (net.hasDelays) {
    $("time").textContent = `t = ${t}`;
    Object.assign($("step-slider"), { max: inputSequence.length - 1, value: t });
    $("back").disabled = !t;
    score = renderWaveform(
      inputSequence,
      trace,
      comparesWithOriginal && extendTrace(net.units, originalTrace),
      t,
      goToStep,
    );
  } else if (net.domain !== "real") {
    score = renderTruthTable(editedUnits, inputs, comparesWithOriginal, (values) => {
      inputSequence[t] = values;
      recomputeFrom(t);
    });
  } else if (comparesWithOriginal) {
    score = `Before the changes: ${computePredictions(net.units, inputs)
      .map((prediction, i) => `${predictionNames[i]} = ${prediction}`)
      .join(", ")}.`;
  }
  if (net.expectedOutputs?.length && !net.expectedTable) score = scoreCounterexample();
  const violation = findModelViolation(editedUnits);
  if (violation) score = `✗ ${violation}. ${score.startsWith("✗") ? score.slice(2) : ""}`.trim();
  $("score").textContent = errorMessage ? "" : score;
  $("score").classList.toggle("wrong", score.startsWith("✗"));
}

// Returns a sentence that says whether the edited net is correct on the input sequence that failed in grading.
function scoreCounterexample() {
  const steps = [];
  for (const inputs of net.inputSequence) steps.push(simulateStep(editedUnits, computeInputSignals(inputs), steps));
  const findWrongOutput = ({ signalValues }) =>
    net.outputs.find(
      ({ source }, i) => net.expectedOutputs[i] !== null && +(signalValues[source] === 1) !== net.expectedOutputs[i],
    );
  const wrong = findWrongOutput(steps.at(-1)),
    delayed = steps
      .slice(net.maxLatency ?? -1)
      .map(findWrongOutput)
      .find(Boolean);
  if (wrong) return `✗ On the input that failed, ${wrong.name} is still wrong.`;
  if (delayed)
    return `✗ On the input that failed, ${delayed.name} comes right only after the ${formatCount(net.maxLatency, "step")} allowed.`;
  return "✓ The input that failed now comes right. Grade the net again to try the others.";
}

// Updates each tagged mark from one step's results. A non-empty `errorMessage` hides all values.
function renderDiagram({ signalValues, results }, inputs, errorMessage) {
  const original = new Map(net.units.map((unit) => [unit.signal, unit]));
  for (const { node, kind, signal, numbers, text } of marks) {
    if (kind === "wire") {
      const [, delay, reader, position] = numbers;
      if (!net.signals[signal].graded)
        node.dataset.state = errorMessage
          ? ""
          : readSignal(signalValues, trace, t, signal, delay) >= net.onThreshold
            ? "on"
            : "off";
      if (reader === undefined) continue;
      const subtracts = results[reader].unit.synapses[position].weight < 0;
      node.style.display = subtracts === node.classList.contains("subtracts") ? "inline" : "none";
    } else if (kind === "unit" || kind === "note") {
      node.dataset.state = errorMessage ? "" : results[signal].state;
      if (kind === "note") node.textContent = errorMessage ? "" : formatUnitNote(results[signal]);
    } else if (kind === "rawInput" || kind === "value") {
      const value = kind === "rawInput" ? (inputs[signal] ?? signalValues[signal]) : signalValues[signal];
      node.textContent = text.replace(/=[^=]*$/, `= ${errorMessage ? "?" : formatNumber(value)}`);
    } else if (kind === "threshold" || kind === "weight") {
      const [part, originalPart] = [results[signal].unit, original.get(signal)].map((unit) =>
        kind === "weight" ? unit.synapses[numbers[1]] : unit,
      );
      node.textContent = node.classList.toggle("changed", isChanged(part, originalPart, kind))
        ? formatNumber(+part[kind])
        : text;
    }
  }
}

function renderOutputs(current, inputs, errorMessage) {
  const finalStep =
    net.readouts.length && net.hasDelays ? runUntilStable(editedUnits, computeInputSignals(inputs)) : current;
  const classes =
    finalStep && !net.expectedTable ? net.readouts.map((readout) => classifyInput(readout, finalStep)) : [];
  let pairs = net.outputs.map(({ name, source }) => [name, formatNumber(current.signalValues[source])]);
  if (!net.hasDelays)
    pairs = computePredictions(editedUnits, inputs).map((prediction, i) => [predictionNames[i], prediction]);
  else if (classes.length) pairs = classes.map(({ label }, i) => [net.readouts[i].name, label ?? "none"]);
  $("answer").replaceChildren();
  for (const [name, value] of errorMessage ? [] : pairs.slice(0, MAX_DISPLAYED_OUTPUTS)) {
    appendElement(
      appendElement($("answer"), "span", `${name} = `, !classes.length && value === "1" ? "on" : ""),
      "output",
      value,
    );
  }
  let explanation = pairs.length > MAX_DISPLAYED_OUTPUTS ? `… and ${pairs.length - MAX_DISPLAYED_OUTPUTS} more` : "";
  if (stochasticSignals.length)
    explanation =
      `${net.hasDelays ? "This is one random run." : "The diagram shows one random draw."} ${explanation}`.trim();
  else if (classes.length && net.hasDelays) explanation = "The class once the net has settled on this input alone.";
  else if (classes.length === 1) explanation = describeClassification(classes[0]);
  $("explanation").textContent = errorMessage || explanation;
}

function renderExplanation() {
  const { signalValues, results } = trace[t],
    result = results[hoveredSignal ?? selectedSignal],
    usable = result && !document.body.matches(".has-error");
  $("unit-description").textContent = usable
    ? (stochasticSignals.length ? "In this draw, " : "") + describeUnit(result, signalValues)
    : "";
  $("sum").textContent = usable ? formatUnitEquation(result) : "";
}

// ---- Controls

// Appends a field that calls `onValue` with each valid number. While it is invalid, the page shows an error and no outputs.
// Its type is "text", because a "number" field silently drops unrecognized characters.
function addField(parent, { key, label, description, value }, onValue) {
  const field = appendElement(appendElement(parent, "label", `${label} `), "input");
  Object.assign(field, {
    type: "text",
    autocomplete: "off",
    spellcheck: false,
    value: invalidFields.get(key)?.text ?? value,
  });
  field.setAttribute("aria-invalid", invalidFields.has(key));
  field.oninput = () => {
    const { value, suggestion } = parseNumber(field.value);
    field.setAttribute("aria-invalid", !value);
    if (value) invalidFields.delete(key);
    else
      invalidFields.set(key, { text: field.value, message: `Give a number for ${description}. ${suggestion}`.trim() });
    if (value) onValue(value);
    else renderPage();
  };
}

function clearInvalidFields(keyPrefix) {
  for (const key of invalidFields.keys()) if (key.startsWith(keyPrefix)) invalidFields.delete(key);
}

function selectUnit(signal) {
  const unit = findUnit(editedUnits, (selectedSignal = signal));
  $("unit-select").value = signal;
  $("parameters").replaceChildren();
  for (const [index, part] of [unit, ...unit.synapses.filter((synapse) => !synapse.inhibits)].entries()) {
    const [property, label] = index ? ["weight", `weight of ${formatSource(part)}`] : ["threshold", "threshold"];
    const field = {
      key: `unit ${signal} ${index}`,
      label,
      description: `the ${label} in ${getSignalName(signal)}`,
      value: part[property],
    };
    addField($("parameters"), field, (text) => {
      part[property] = text;
      recomputeFrom(0);
    });
  }
  for (const mark of marks) if (mark.kind === "unit") mark.node.classList.toggle("selected", mark.signal === signal);
  renderPage();
}

function selectAndReveal(signal) {
  selectUnit(signal);
  const mark = marks.find((mark) => mark.kind === "unit" && mark.signal === signal);
  if (mark) revealNode(mark.node);
}

function toggleInput(input) {
  if (net.domain === "real" || input >= inputCount) return;
  inputSequence[t][input] = inputSequence[t][input] === 1 ? offValue : 1;
  recomputeFrom(t);
}

// Displays `step`. Past the end of `inputSequence`, the last inputs are repeated.
function goToStep(step) {
  if (step === inputSequence.length) inputSequence.push([...inputSequence[t]]);
  t = Math.max(step, 0);
  if (net.domain === "real") addInputs();
  renderPage();
}

function setPlaying(playing = !playTimer) {
  clearInterval(playTimer);
  playTimer = playing ? setInterval(() => goToStep(t + 1), PLAY_INTERVAL_MS) : undefined;
  $("play").textContent = playing ? "Pause" : "Play";
}

function resetSimulation() {
  setPlaying(false);
  clearInvalidFields("input");
  [inputSequence, trace, originalTrace] = [structuredClone(net.inputSequence), [], []];
  goToStep(0);
}

function addInputs() {
  $("inputs").replaceChildren();
  inputSequence[t].forEach((value, i) => {
    const field = {
      key: `input ${t} ${i}`,
      label: getSignalName(i),
      description: getSignalName(i) + (net.hasDelays ? ` at t = ${t}` : ""),
      value,
    };
    if (net.domain === "real")
      return addField($("inputs"), field, (text) => {
        inputSequence[t][i] = +text;
        recomputeFrom(t);
      });
    const button = appendElement($("inputs"), "button", " ");
    if (i < 9) appendElement(button, "kbd", i + 1);
    button.onclick = () => toggleInput(i);
  });
}

function addEditor() {
  for (const { signal } of net.units) appendElement($("unit-select"), "option", getSignalName(signal)).value = signal;
  $("unit-select").onchange = () => selectAndReveal(+$("unit-select").value);
  $("undo").onclick = () => {
    [editedUnits, trace] = [structuredClone(net.units), []];
    clearInvalidFields("unit");
    selectUnit(selectedSignal);
  };
  $("unit").hidden = false;
  selectUnit(net.outputs.find(({ source }) => startValues.has(source))?.source ?? net.units.at(-1).signal);
}

function bindDiagramEvents() {
  for (const { node, kind, signal, numbers } of marks) {
    const delayed = kind === "wire" && numbers[1];
    node.style.setProperty("--delay", `${delayed ? 0 : Math.min(net.signals[signal].level, 10) * LEVEL_DELAY_MS}ms`);
    if (kind === "input" || kind === "rawInput") node.onclick = () => toggleInput(signal);
    if (kind !== "unit") continue;
    node.setAttribute("tabindex", 0);
    node.onclick = () => selectUnit(signal);
    node.addEventListener("focus", () => (node.matches(":focus-visible") ? selectAndReveal : selectUnit)(signal));
    node.onpointerenter = () => {
      hoveredSignal = signal;
      renderExplanation();
    };
    node.onpointerleave = () => {
      hoveredSignal = undefined;
      renderExplanation();
    };
  }
}

function bindClockEvents() {
  const actions = {
    back: () => goToStep(t - 1),
    step: () => goToStep(t + 1),
    play: () => setPlaying(),
    reset: resetSimulation,
  };
  for (const [id, action] of Object.entries(actions)) $(id).onclick = action;
  $("inputs").addEventListener("focusin", (event) => event.target.matches("input") && setPlaying(false));
  $("step-slider").oninput = () => goToStep($("step-slider").valueAsNumber);
  document.addEventListener("keydown", (event) => {
    if (!isPlainKey(event)) return;
    if (/^[1-9]$/.test(event.key)) toggleInput(event.key - 1);
    const id = { arrowleft: "back", arrowright: "step", p: "play", r: "reset" }[event.key.toLowerCase()];
    if (!net.hasDelays || !id || (event.shiftKey && event.key in ARROWS)) return;
    event.preventDefault();
    actions[id]();
  });
}

if (net) {
  document.body.classList.toggle("sequential", net.hasDelays);
  $("table").className = net.hasDelays ? "waveform" : "truth";
  $("controls").hidden = false;
  $("clock").hidden = !net.hasDelays;
  $("panel").hidden = !net.hasDelays && net.domain === "real";
  $("redraw").hidden = !stochasticSignals.length;
  $("redraw").onclick = () => {
    noise.clear();
    recomputeFrom(0);
  };
  addInputs();
  bindDiagramEvents();
  bindClockEvents();
  if (net.units.length) addEditor();
  else renderPage();
}
if (isEmbedded) adaptToFrame();
fitToWindow();
