// The worker: it starts the runtime, then passes each request to the engine. Every message that it posts has a `type`.

import { startRuntime } from "./runtime.js";

const CANCELLATION_SIGNAL = 15, // SIGTERM, as in engine/cancellation.py
  POLL_INTERVAL_MS = 50,
  CALLS_PER_CLOCK_READ = 64;
let cancellationUrl,
  nextPollTime,
  callCount = 0;

// A busy worker receives no messages, and shared memory needs headers that a plain file server does not send.
// So the page cancels a request by revoking a blob URL, which the worker can test synchronously.
function isRevoked(url) {
  try {
    const request = new XMLHttpRequest();
    request.open("GET", url, false);
    request.send();
    return false;
  } catch {
    return true;
  }
}

function getSignal() {
  if (++callCount % CALLS_PER_CLOCK_READ || performance.now() < nextPollTime) return 0;
  const isCancelled = isRevoked(cancellationUrl);
  nextPollTime = performance.now() + POLL_INTERVAL_MS;
  return isCancelled ? CANCELLATION_SIGNAL : 0;
}

try {
  const handleRequest = await startRuntime((value) => postMessage({ type: "download", value }), getSignal);
  onmessage = ({ data }) => {
    cancellationUrl = data.cancellationUrl;
    nextPollTime = performance.now() + POLL_INTERVAL_MS;
    const reportStatus = (type, value) => postMessage({ type, value });
    reportStatus("response", handleRequest(data.request, reportStatus));
  };
  postMessage({ type: "ready" });
} catch (error) {
  reportError(error);
}
