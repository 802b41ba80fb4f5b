// What a changed net must satisfy: the model of an exercise, and the source where it is not a don't care.

// Returns the first violation of `net.model`, worded as `grade` words it, or undefined.
function findModelViolation(units) {
  for (const { signal, synapses, transfer } of net.model ? units : []) {
    const name = getSignalName(signal);
    for (const { source, weight, inhibits } of synapses) {
      if (net.model === "mp" && weight < 0)
        return `${name} gives ${getSignalName(source)} the weight ${formatNumber(+weight)}, but the mp model has no negative weights`;
      if (net.model === "threshold" && inhibits)
        return `${getSignalName(source)} vetoes ${name}, but the threshold model has no vetoes`;
    }
    if (net.model === "mp" && transfer !== "step")
      return `${name} is a ${transfer} unit, but the mp model has only step units`;
  }
}

// Evaluates a logic graph (mplogic/graph/graph.py) on the bits of its inputs and delays. Returns the bits of its outputs.
function evaluateGraph({ gates, outputs }, sourceBits) {
  const nodes = [0, ...sourceBits],
    readLiteral = (literal) => nodes[literal >> 1] ^ (literal & 1);
  for (const { kind, literals, weights, threshold } of gates) {
    const bits = literals.map(readLiteral),
      count = computeSum(bits);
    if (kind === "threshold")
      nodes.push(+(bits.reduce((sum, bit, i) => (bit ? sum + BigInt(weights[i]) : sum), 0n) >= BigInt(threshold)));
    else nodes.push({ and: +(count === bits.length), or: +(count > 0), xor: count % 2 }[kind]);
  }
  return outputs.map(readLiteral);
}

// For the inputs at each step, returns at each step a flag for each output: whether the source leaves it unspecified.
function findDontCares(rows) {
  const flags = rows.map(() => []);
  if (!net.dontCare) return flags;
  const { graph, nextState, initialState, latency, period } = net.dontCare;
  for (let step = 0, state = initialState; step + latency < rows.length; step += period) {
    const sourceBits = [...rows[step], ...state];
    flags.fill(evaluateGraph(graph, sourceBits), step + latency, step + latency + period);
    state = evaluateGraph(nextState, sourceBits);
  }
  return flags;
}
