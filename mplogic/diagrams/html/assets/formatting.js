// Formats numbers, units and classes as text. Names are only inserted into the page as text nodes.

const $ = (id) => document.getElementById(id);
const getSignalName = (signal) => net.signals[signal].name;
const formatSource = ({ source, delay }) => getSignalName(source) + (delay ? `(t−${delay})` : "");
const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function appendElement(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

function formatNumber(value, digits = 3) {
  if (Number.isNaN(value)) return "none";
  const exact = typeof value === "bigint" || Number.isInteger(value);
  const rounded = exact
    ? value
    : Math.abs(value) >= 10 ** (digits - 1)
      ? Math.round(value)
      : +value.toPrecision(digits);
  return String(rounded).replace("-", "−");
}

// Returns a sum and its threshold as text, with enough digits to distinguish them if they differ.
function formatSumAndThreshold({ sum, threshold, excess }) {
  let digits = 3;
  while (excess && digits < 17 && formatNumber(sum, digits) === formatNumber(threshold, digits)) digits++;
  return [formatNumber(excess ? sum : threshold, digits), formatNumber(threshold, digits)];
}

// Returns the short note beside a unit in the diagram.
function formatUnitNote(result) {
  const signs = { step: "≥<", sign: ">≤" }[result.unit.transfer];
  if (result.state === "vetoed") return "vetoed";
  if (result.unit.transfer === "stochastic") return `p = ${formatProbability(result.probability)}`;
  return signs
    ? formatSumAndThreshold(result).join(` ${signs[+(result.state !== "fires")]} `)
    : `gives ${formatNumber(result.value)}`;
}

// Returns a sentence that explains a `result` of `evaluateUnit`.
function describeUnit(result, signalValues) {
  const { unit, excess, vetoes, state, value } = result,
    name = getSignalName(unit.signal),
    [sum, threshold] = formatSumAndThreshold(result);
  if (vetoes.some(({ source }) => Number.isNaN(signalValues[source])))
    return `${name} does not fire: the input lies beyond the sphere.`;
  const vetoSources = new Intl.ListFormat("en").format(new Set(vetoes.map(formatSource)));
  const veto = `${vetoSources} ${new Set(vetoes.map(formatSource)).size > 1 ? "veto" : "vetoes"} it`;
  if (unit.transfer !== "step" && unit.transfer !== "sign") {
    if (vetoes.length) return `${name} gives ${formatNumber(value)}, because ${veto}.`;
    const calculation = `the sum ${sum} less the threshold ${threshold} is ${formatNumber(excess)}${unit.gain === 1 ? "" : `, times the gain ${formatNumber(unit.gain)}`}`;
    if (unit.transfer !== "stochastic")
      return `${name} gives ${formatNumber(value)}: ${calculation}, and that goes through the ${unit.transfer} function.`;
    return `${name} ${value ? "fires" : "does not fire"}: ${calculation}, so it fires with probability ${formatProbability(result.probability)}.`;
  }
  const exceedsThreshold = excess > 0 || (excess === 0 && unit.transfer === "step");
  const verbs = unit.transfer === "step" ? ["is below", "reaches"] : ["is not above", "is above"];
  const outcome =
    state === "fires" ? "fires" : unit.vetoedValue ? `gives ${formatNumber(unit.vetoedValue)}` : "does not fire";
  const vetoClause = vetoes.length ? `, ${exceedsThreshold ? "but" : "and"} ${veto}` : "";
  return `${name} ${outcome}: the sum ${sum} ${verbs[+exceedsThreshold]} the threshold ${threshold}${vetoClause}.`;
}

// Returns a unit's excitation E, inhibition I and threshold T as equations.
function formatUnitEquation(result) {
  const terms = result.terms.map(([weight, value]) => {
    const factor = value < 0 ? `(${formatNumber(value)})` : formatNumber(value);
    return Number(weight) === 1 ? factor : `${formatNumber(weight)}×${factor}`;
  });
  const calculation = terms.length > 1 && terms.length <= 12 ? `${terms.join(" + ").replaceAll("+ −", "− ")} = ` : "";
  const [sum, threshold] = formatSumAndThreshold(result);
  return `excitation E = ${calculation}${sum}, active inhibitors I = ${result.vetoes.length}, threshold T = ${threshold}`;
}

function describeClassification({ label, unitSignal, firingCount }) {
  if (firingCount)
    return firingCount > 1
      ? `${firingCount} units of the classes fire, and ${getSignalName(unitSignal)} is the strongest.`
      : `${getSignalName(unitSignal)} fires for this class.`;
  if (unitSignal !== undefined)
    return `No unit of a class fires, so the one that comes nearest decides: ${getSignalName(unitSignal)}.`;
  return label === undefined
    ? "No unit of a class fires, so the input is rejected."
    : "No unit of another class fires.";
}
