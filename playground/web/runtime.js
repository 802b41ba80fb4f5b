// Downloads and starts Pyodide, HiGHS and the Python packages, in the worker.

import loadHighs from "./runtime/highs.js";
import createPyodideModule from "./runtime/pyodide.asm.js";
import { loadPyodide } from "./runtime/pyodide.js";
import sizes from "./runtime/manifest.js";

const RUNTIME_URL = new URL("runtime/", import.meta.url).href;
const fetchFromServer = fetch;

// Returns the cache of this build, and deletes those of earlier builds at the same address. There is none without
// HTTPS or storage, and the browser's HTTP cache then serves instead.
async function openCache() {
  try {
    const prefix = `${new URL("..", import.meta.url)}assets-`;
    for (const name of await caches.keys()) if (name.startsWith(prefix) && name !== RUNTIME_URL) await caches.delete(name);
    return await caches.open(RUNTIME_URL);
  } catch {
    return undefined;
  }
}

// Returns the decompressed content of the file `name`. `countBytes` receives the size of each compressed chunk.
async function downloadFile(name, cache, countBytes) {
  const url = `${RUNTIME_URL}${name}.bin`,
    cached = await cache?.match(url);
  const response = cached ?? (await fetchFromServer(url, { cache: "force-cache" }));
  if (!response.ok) throw new Error(`${name}.bin could not be downloaded (HTTP status ${response.status})`);
  const copy = cache && !cached && response.clone();
  const counter = new TransformStream({
    transform(chunk, controller) {
      countBytes(chunk.length);
      controller.enqueue(chunk);
    },
  });
  const stream = response.body.pipeThrough(counter).pipeThrough(new DecompressionStream("gzip"));
  const content = await new Response(stream).arrayBuffer();
  if (copy) await cache.put(url, copy).catch(() => {}); // only a file that decompressed is cached, and storage may be full
  return content;
}

// Returns the engine's `handle_request`. `reportProgress` receives the downloaded fraction. `getSignal` is called very
// often while Python runs, and returns the number of a signal to send to it, or 0.
export async function startRuntime(reportProgress, getSignal) {
  const cache = await openCache(),
    totalBytes = Object.values(sizes).reduce((sum, size) => sum + size);
  let byteCount = 0;
  const countBytes = (count) => reportProgress((byteCount += count) / totalBytes);
  const files = new Map(Object.keys(sizes).map((name) => [name, downloadFile(name, cache, countBytes)]));
  // Pyodide and HiGHS fetch their own files. From here on they get those downloads, and can reach nothing else.
  globalThis.fetch = async (url) => {
    const name = `${url}`.replace(RUNTIME_URL, "");
    if (!files.has(name)) throw new Error(`${url} is not a file of the runtime`);
    return new Response(await files.get(name), { headers: { "Content-Type": "application/wasm" } });
  };
  const [pyodide, highs] = await Promise.all([
    loadPyodide({ indexURL: RUNTIME_URL, packageBaseUrl: RUNTIME_URL, createPyodideModule }),
    loadHighs({ locateFile: (name) => RUNTIME_URL + name }),
    ...files.values(),
  ]);
  pyodide.registerJsModule("highs_js", highs);
  pyodide.FS.writeFile("/imported.zip", new Uint8Array(await files.get("imported.zip")), { canOwn: true });
  pyodide.unpackArchive(await files.get("unpacked.zip"), "zip", { extractDir: "/unpacked" });
  files.clear();
  pyodide.runPython(`import sys; sys.path[:0] = ["/unpacked"]; sys.path.append("/imported.zip")`);
  const handleRequest = pyodide.pyimport("playground.engine.startup").start_engine();
  pyodide.setInterruptBuffer(Object.defineProperty({}, 0, { get: getSignal, set() {} }));
  return handleRequest;
}
