// The simulator. It mirrors mplogic.simulation, and tests compare the two.
// A parameter `units` lists units in evaluation order: the original ones, or the copy that the user edits.

const net = JSON.parse(document.getElementById("net").textContent);
const inputCount = net?.scalings.length;
const startValues = new Map(net?.units.map((unit) => [unit.signal, unit.start]));
const logistic = (x) => 1 / (1 + Math.exp(-x));
const TRANSFERS = {
  step: (x) => +(x >= 0),
  sign: (x) => (x > 0 ? 1 : -1),
  linear: (x) => x,
  piecewise: (x) => Math.min(Math.max(x, 0), 1),
  logistic,
  bipolar: (x) => Math.tanh(x / 2),
  stochastic: logistic, // the probability of firing
};
const MIN_NORMAL = 2.2250738585072014e-308;
const isIntegerText = (text) => /^-?\d+$/.test(text);
const computeSum = (numbers) => numbers.reduce((sum, number) => sum + number, 0);

// A uniform random number for each unit and step. It is reused, so that a changed net and the original get the same noise.
const noise = new Map();
function drawBit(probability, signal, t) {
  const key = `${signal} ${t}`;
  if (!noise.has(key)) noise.set(key, Math.random());
  return +(noise.get(key) < probability);
}

// Returns the value of `source` at step `t - delay`. `signalValues` belongs to step `t`; `earlierSteps` are results of `simulateStep`.
function readSignal(signalValues, earlierSteps, t, source, delay) {
  return delay ? (earlierSteps[t - delay]?.signalValues[source] ?? startValues.get(source) ?? 0) : signalValues[source];
}

// Returns the sum, terms, active vetoes, value and state of `unit` at step `t`. `excess` is the sum minus the threshold.
function evaluateUnit(unit, signalValues, earlierSteps, t, sampleBit) {
  const exact =
    net.exact && isIntegerText(unit.threshold) && unit.synapses.every((synapse) => isIntegerText(synapse.weight));
  const toNumber = exact ? BigInt : Number;
  const result = { unit, sum: toNumber(0), threshold: toNumber(unit.threshold), terms: [], vetoes: [] };
  let magnitude = Math.abs(unit.threshold);
  for (const synapse of unit.synapses) {
    const value = readSignal(signalValues, earlierSteps, t, synapse.source, synapse.delay);
    const beyondSphere = Number.isNaN(value);
    if (synapse.inhibits ? value >= net.onThreshold : beyondSphere && +synapse.weight) result.vetoes.push(synapse);
    if (synapse.inhibits || beyondSphere) continue;
    result.sum += toNumber(synapse.weight) * toNumber(value);
    result.terms.push([toNumber(synapse.weight), value]);
    magnitude += Math.abs(synapse.weight * value);
  }
  result.excess = Number(result.sum - result.threshold);
  const twoValued = unit.transfer === "step" || unit.transfer === "sign";
  if (!exact && twoValued && magnitude < Infinity && Math.abs(result.excess) <= net.roundingTolerance * magnitude)
    result.excess = 0;
  result.value = result.vetoes.length ? unit.vetoedValue : TRANSFERS[unit.transfer](result.excess * unit.gain);
  if (unit.transfer === "stochastic")
    [result.probability, result.value] = [result.value, sampleBit(result.value, unit.signal, t)];
  result.state = result.vetoes.length ? "vetoed" : result.value >= net.onThreshold ? "fires" : "quiet";
  return result;
}

// Returns the scaled `inputs`, followed by the lifting signal if the net has one.
function computeInputSignals(inputs) {
  const signals = inputs.map((value, i) => (value - net.scalings[i][0]) / net.scalings[i][1]);
  if (!net.lifting) return signals;
  const squares = computeSum(signals.map((value) => value * value));
  return [...signals, net.lifting.radius === null ? squares : Math.sqrt(net.lifting.radius ** 2 - squares)];
}

// Evaluates `units` once. Returns each signal's value and each unit's result, both indexed by signal.
function simulateStep(units, signals, earlierSteps = [], t = earlierSteps.length, sampleBit = drawBit) {
  const signalValues = [...signals],
    results = [];
  for (const unit of units)
    signalValues[unit.signal] = (results[unit.signal] = evaluateUnit(
      unit,
      signalValues,
      earlierSteps,
      t,
      sampleBit,
    )).value;
  return { signalValues, results };
}

// Applies `signals` at step 0 only, as `predict` does. Returns the first stable step, or undefined if there is none.
function runUntilStable(units, signals) {
  const delayed = units.flatMap((unit) => unit.synapses).filter((synapse) => synapse.delay);
  const steps = [simulateStep(units, signals)],
    zeroInputs = signals.map(() => 0);
  while (steps.length < net.maxSettlingSteps && delayed.every((synapse) => synapse.delay === 1)) {
    const previous = steps.at(-1).signalValues,
      step = simulateStep(units, zeroInputs, steps);
    if (
      delayed.every(
        ({ source: s }) => Math.abs(step.signalValues[s] - previous[s]) <= 1e-12 * (1 + Math.abs(previous[s])),
      )
    )
      return step;
    steps.push(step);
  }
}

// Returns the signed distance of the input from a unit's boundary, positive inside. On a sphere it is an angle.
function computeBoundaryDistance({ unit, excess }, signalValues) {
  const weights = new Array(inputCount + 1).fill(0),
    threshold = +unit.threshold,
    radius = net.lifting?.radius;
  for (const { source, weight, inhibits } of unit.synapses) if (!inhibits) weights[source] += +weight;
  const sumSquares = (numbers) => computeSum(numbers.map((number) => number * number));
  if (radius) {
    const length = Math.max(Math.sqrt(sumSquares(weights)), MIN_NORMAL);
    const inputNorm = Math.max(Math.sqrt(sumSquares(signalValues.slice(0, inputCount))), radius);
    const computeAngle = (cosine) => Math.acos(Math.min(Math.max(cosine, -1), 1));
    return computeAngle(threshold / length / radius) - computeAngle((excess + threshold) / length / inputNorm);
  }
  const curvature = weights.pop(),
    computeSlope = (sum) => Math.sqrt(Math.max(sumSquares(weights) + 4 * curvature * sum, 0));
  return (2 * excess) / Math.max(computeSlope(excess + threshold) + computeSlope(threshold), MIN_NORMAL);
}

// Returns the predicted `label` (undefined if rejected), the `unitSignal` that decided it, and the `firingCount`.
function classifyInput(readout, { signalValues, results }) {
  const candidates = readout.classes.flatMap(({ label, units }) => units.map((unitSignal) => ({ label, unitSignal })));
  candidates.sort((a, b) => a.unitSignal - b.unitSignal); // the net's first unit wins a tie, in every readout
  const firing = candidates.filter(({ unitSignal }) => {
    const { excess, unit, vetoes } = results[unitSignal];
    return !vetoes.length && (excess > 0 || (excess === 0 && unit.transfer === "step"));
  });
  const defaultClass = readout.classes.find(({ units }) => !units.length);
  if (!firing.length && (defaultClass || readout.reject)) return { label: defaultClass?.label, firingCount: 0 };
  const computeScore = ({ unitSignal }) =>
    readout.by === "distance" ? computeBoundaryDistance(results[unitSignal], signalValues) : results[unitSignal].excess;
  const best = (firing.length ? firing : candidates).reduce((best, next) =>
    computeScore(next) > computeScore(best) ? next : best,
  );
  return { ...best, firingCount: firing.length };
}
