// The page's side of the worker: it runs one request at a time, cancels it, and replaces a worker that is stuck or failed.

const CANCELLATION_TIMEOUT_MS = 3_000,
  REQUEST_TIMEOUT_MS = 30_000;
const CANCELLED_RESPONSE = { error: { message: "Stopped." }, wasCancelled: true };

export class Engine {
  #worker;
  #ready;
  #queue = Promise.resolve();
  #activeRequest;
  #reportStatus;

  // `reportStatus` receives "download" with a fraction, "ready", "failed", or "activity" with a text.
  constructor(reportStatus) {
    this.#reportStatus = reportStatus;
    this.#startWorker();
  }

  // Returns the response of playground/engine/requests.py to `request`. Any failure is a response with an `error`.
  // When `signal` aborts, the request is cancelled.
  send(request, signal) {
    return (this.#queue = this.#queue.then(async () => {
      if (!this.#worker) this.#startWorker(); // the last one failed
      const error = await this.#ready;
      if (error) return { error };
      return signal?.aborted ? CANCELLED_RESPONSE : this.#runRequest(request, signal);
    }));
  }

  #startWorker() {
    const { promise, resolve } = Promise.withResolvers();
    this.#ready = promise;
    this.#worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
    this.#worker.onmessage = ({ data: { type, value } }) => {
      if (type === "response") return this.#activeRequest.resolve(JSON.parse(value));
      if (type === "command") return (this.#activeRequest.command = JSON.parse(value));
      if (type === "ready") resolve();
      this.#reportStatus(type, value);
    };
    this.#worker.onerror = (event) => {
      event.preventDefault();
      const cause = (event.message ?? "a script could not be loaded").trim().split("\n").at(-1);
      resolve({ message: `The compiler could not start (${cause}). Check the connection, and reload the page.` });
      this.#reportStatus("failed");
      this.#stopWorker({ message: `The compiler failed in this browser (${cause}).`, needsInstallation: true });
    };
  }

  // Terminates the worker, and fails its request with `error`.
  #stopWorker(error) {
    this.#worker?.terminate();
    this.#worker = undefined;
    this.#activeRequest?.resolve({ error, command: this.#activeRequest.command });
  }

  async #runRequest(request, signal) {
    const cancellationUrl = URL.createObjectURL(new Blob(["active"])),
      timers = [];
    const restartAfter = (timeout, message) => {
      const restartWorker = () => {
        this.#stopWorker({ message, needsInstallation: true });
        this.#startWorker();
      };
      timers.push(setTimeout(restartWorker, timeout));
    };
    const cancelRequest = () => {
      URL.revokeObjectURL(cancellationUrl);
      restartAfter(CANCELLATION_TIMEOUT_MS, CANCELLED_RESPONSE.error.message);
    };
    this.#activeRequest = Promise.withResolvers();
    restartAfter(REQUEST_TIMEOUT_MS, `This takes more than ${REQUEST_TIMEOUT_MS / 1000} seconds in the browser.`);
    signal?.addEventListener("abort", cancelRequest);
    this.#worker.postMessage({ request: JSON.stringify(request), cancellationUrl });
    const response = await this.#activeRequest.promise;
    this.#activeRequest = undefined;
    timers.forEach(clearTimeout);
    signal?.removeEventListener("abort", cancelRequest);
    URL.revokeObjectURL(cancellationUrl);
    return response;
  }
}
