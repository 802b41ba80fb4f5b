// The truth table and the waveform. Each marks where the edited net differs from the expected outputs:
// the key of an exercise, or else those of the original net. Each returns the score as a sentence.

const MAX_TABLE_INPUTS = 6,
  SCORING_BUDGET = 300_000,
  MAX_WAVEFORM_STEPS = 200;
const offValue = net?.domain === "bipolar" ? -1 : 0;
const showsClasses = net?.readouts.length > 0 && !net.expectedTable && !net.hasDelays;
const predictionNames = (showsClasses ? net.readouts : (net?.outputs ?? [])).map((entry) => entry.name);

// Returns the outputs or classes of a net without delays for the inputs `values`, as text. A random one is given by its distribution.
function computePredictions(units, values) {
  const scenarios = listScenarios(units, computeInputSignals(values));
  const describeValues = (getValue, kind) =>
    describeDistribution(
      scenarios,
      scenarios.map(({ step }) => getValue(step)),
      kind,
    );
  if (showsClasses)
    return net.readouts.map((readout) =>
      describeValues((step) => classifyInput(readout, step).label ?? "none", "class"),
    );
  return net.outputs.map(({ source }) =>
    describeValues((step) => step.signalValues[source], net.signals[source].graded ? "graded" : "bit"),
  );
}

// Returns the expected value of each wrong prediction in `actual`, and undefined for each correct one.
function findCorrections(values, actual, changed) {
  if (!net.expectedTable) {
    if (!changed) return [];
    const [dontCares] = findDontCares([values]);
    return computePredictions(net.units, values).map((expected, i) =>
      expected === actual[i] || dontCares[i] ? undefined : expected,
    );
  }
  const rowIndex = values.reduce((rowIndex, value) => 2 * rowIndex + (value === 1), 0);
  return net.expectedTable.map((column, i) =>
    column[rowIndex] === "-" || (column[rowIndex] === "1") === (actual[i] === "1") ? undefined : column[rowIndex],
  );
}

// Returns all rows that agree with `inputs` except in the last `freeCount` inputs.
function listNearbyRows(inputs, freeCount) {
  const fixedInputs = inputs.slice(0, inputs.length - freeCount),
    bits = Array.from({ length: freeCount }, (_, i) => freeCount - 1 - i);
  return Array.from({ length: 2 ** freeCount }, (_, rowIndex) => [
    ...fixedInputs,
    ...bits.map((bit) => ((rowIndex >> bit) & 1 ? 1 : offValue)),
  ]);
}

function renderTruthTable(units, inputs, changed, onSelect) {
  const freeCount = Math.min(inputs.length, MAX_TABLE_INPUTS),
    table = $("table");
  const evaluateRow = (values) => {
    const isCurrent = values.every((value, i) => value === inputs[i]);
    const actual = computePredictions(units, values),
      corrections = findCorrections(values, actual, changed);
    return { values, isCurrent, actual, corrections, wrong: corrections.some((entry) => entry !== undefined) };
  };
  const rows = listNearbyRows(inputs, freeCount).map(evaluateRow),
    anyWrong = rows.some((row) => row.wrong);
  const addRow = (parent, tag, cells) => {
    const row = appendElement(parent, "tr");
    cells.forEach((cell, i) => appendElement(row, tag, cell, i === inputs.length ? "first-output" : ""));
    return row;
  };
  table.replaceChildren();
  if (freeCount < inputs.length) appendElement(table, "caption", `The ${2 ** freeCount} rows around this one`);
  addRow(appendElement(table, "thead"), "th", [
    ...inputs.map((_, i) => getSignalName(i)),
    ...predictionNames,
    ...(anyWrong ? ["expected"] : []),
  ]);
  const body = appendElement(table, "tbody"),
    panel = $("panel");
  for (const { values, isCurrent, actual, corrections, wrong } of rows) {
    const correction = wrong ? `✗ ${corrections.map((entry, i) => entry ?? actual[i]).join(" ")}` : "";
    const row = addRow(body, "td", [
      ...values.map((value) => formatNumber(value)),
      ...actual,
      ...(anyWrong ? [correction] : []),
    ]);
    row.onclick = () => onSelect(values);
    row.classList.toggle("wrong", wrong);
    if (isCurrent) row.setAttribute("aria-current", "true");
  }
  const row = body.querySelector("[aria-current]");
  if (row)
    panel.scrollTop = Math.min(Math.max(panel.scrollTop, row.offsetTop + 60 - panel.clientHeight), row.offsetTop - 40);

  if (!changed && !net.expectedTable) return "";
  const scoresAllRows =
    freeCount === inputs.length ||
    2 ** inputs.length * rowWork * Math.min(2 ** stochasticSignals.length, scenarioLimit) <= SCORING_BUDGET;
  const scoredRows =
    scoresAllRows && freeCount < inputs.length ? listNearbyRows(inputs, inputs.length).map(evaluateRow) : rows;
  const wrong = scoredRows.filter((row) => row.wrong).length,
    rowCountText = formatCount(scoredRows.length, "row") + (scoresAllRows ? "" : " shown");
  return wrong
    ? `✗ ${wrong} of the ${rowCountText} ${wrong === 1 ? "is" : "are"} wrong.`
    : `✓ All ${rowCountText} are right.`;
}

// `trace` is the run of the edited net, and `originalTrace` that of the original, if the two differ.
function renderWaveform(inputSequence, trace, originalTrace, t, onSelect) {
  const last = Math.min(trace.length, Math.max(t + MAX_WAVEFORM_STEPS / 2, MAX_WAVEFORM_STEPS)),
    first = Math.max(last - MAX_WAVEFORM_STEPS, 0);
  const steps = Array.from({ length: last - first }, (_, i) => first + i),
    table = $("table"),
    panel = $("panel");
  const dontCares = originalTrace && findDontCares(inputSequence);
  const isMismatch = (step, source, outputIndex) =>
    Boolean(originalTrace) &&
    !dontCares[step][outputIndex] &&
    formatNumber(originalTrace[step].signalValues[source]) !== formatNumber(trace[step].signalValues[source]);
  const previousScroll = panel.scrollLeft;
  table.replaceChildren();
  const head = appendElement(appendElement(table, "thead"), "tr"),
    body = appendElement(table, "tbody");
  ["t", ...steps].forEach((text) => appendElement(head, "th", text));
  for (const [i, { name, source }] of [
    ...inputSequence[0].map((_, i) => ({ name: getSignalName(i), source: i })),
    ...net.outputs,
  ].entries()) {
    const row = appendElement(body, "tr"),
      values = steps.map((step) => (i < inputCount ? inputSequence[step][i] : trace[step].signalValues[source]));
    appendElement(row, "th", name);
    values.forEach((value, column) => {
      const cell = appendElement(row, "td", formatNumber(value), value >= net.onThreshold ? "high" : "low");
      cell.classList.toggle("edge", column > 0 && value >= net.onThreshold !== values[column - 1] >= net.onThreshold);
      cell.classList.toggle("wrong", isMismatch(steps[column], source, i - inputCount));
    });
  }
  table.onclick = (event) => event.target.cellIndex > 0 && onSelect(steps[event.target.cellIndex - 1]);
  const currentHeading = head.cells[t - first + 1];
  currentHeading.setAttribute("aria-current", "true");
  const [leftmost, rightmost] = [
    currentHeading.offsetLeft + 90 - panel.clientWidth,
    currentHeading.offsetLeft - head.cells[0].offsetWidth - 40,
  ];
  panel.scrollLeft = Math.min(Math.max(previousScroll, leftmost), rightmost);

  if (!originalTrace) return "";
  const wrong = trace.filter((_, step) => net.outputs.some(({ source }, i) => isMismatch(step, source, i))).length;
  return wrong
    ? `✗ The outputs are wrong at ${wrong} of ${formatCount(trace.length, "step")}.`
    : "✓ The outputs are right at every step so far.";
}
