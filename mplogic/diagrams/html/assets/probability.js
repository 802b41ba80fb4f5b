// The distribution of the outputs of a net with stochastic units and without delays.

const MAX_SCENARIOS = 1024,
  MIN_SCENARIOS = 64,
  SCENARIO_WORK = 20_000;
const stochasticSignals = net?.units.filter((unit) => unit.transfer === "stochastic").map((unit) => unit.signal) ?? [];
const rowWork = 1 + computeSum(net?.units.map((unit) => unit.synapses.length + 1) ?? []);
const scenarioLimit = Math.min(Math.max(Math.floor(SCENARIO_WORK / rowWork), MIN_SCENARIOS), MAX_SCENARIOS);
const isEnumerated = 2 ** stochasticSignals.length <= scenarioLimit;

// Returns `{ weight, step }` for every combination of draws or, if those exceed `scenarioLimit`, for a fixed sample.
function listScenarios(units, signals) {
  const scenarios = Array.from({ length: isEnumerated ? 2 ** stochasticSignals.length : scenarioLimit }, (_, index) => {
    let weight = isEnumerated ? 1 : 1 / scenarioLimit;
    const step = simulateStep(units, signals, [], 0, (probability, signal) => {
      if (!isEnumerated) return drawBit(probability, signal, -1 - index);
      const bit = (index >> stochasticSignals.indexOf(signal)) & 1;
      weight *= bit ? probability : 1 - probability;
      return bit;
    });
    return { weight, step };
  });
  return scenarios.filter(({ weight }) => weight > 0);
}

function formatProbability(probability) {
  let digits = 3;
  while (digits < 12 && formatNumber(probability, digits) === "1") digits++;
  return formatNumber(probability, digits);
}

// `values` holds a class label or an output for each scenario. A graded output is given by its mean.
function describeDistribution(scenarios, values, kind) {
  if (values.every((value) => Object.is(value, values[0])) && isEnumerated)
    return kind === "class" ? values[0] : formatNumber(values[0]);
  const computeMean = (getValue) => computeSum(scenarios.map(({ weight }, i) => weight * getValue(values[i]))),
    sign = isEnumerated ? "=" : "≈";
  if (kind === "graded")
    return `${isEnumerated ? "" : "about "}${formatNumber(computeMean((value) => value))} on average`;
  const labels = kind === "class" ? [...new Set(values)].sort() : [1];
  return labels
    .map((label) => `${label} with p ${sign} ${formatProbability(computeMean((value) => value === label))}`)
    .join(" or ");
}
