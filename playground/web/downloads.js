// Saves files. The engine writes every format but PNG, which the browser rasterizes from the engine's SVG.

import { createElement } from "./dom.js";

const PNG_SCALE = 3,
  MAX_PNG_PIXELS = 16_000_000,
  URL_LIFETIME_MS = 60_000;

function createTemporaryUrl(blob) {
  const url = URL.createObjectURL(blob);
  setTimeout(() => URL.revokeObjectURL(url), URL_LIFETIME_MS);
  return url;
}

export function saveFile(name, content) {
  const blob = new Blob([content], { type: "application/octet-stream" });
  createElement("a", { href: createTemporaryUrl(blob), download: name }).click();
}

export async function rasterizeSvg(svg) {
  const image = createElement("img", { src: createTemporaryUrl(new Blob([svg], { type: "image/svg+xml" })) });
  await image.decode();
  const scale = Math.min(PNG_SCALE, Math.sqrt(MAX_PNG_PIXELS / (image.width * image.height)));
  const canvas = new OffscreenCanvas(image.width * scale, image.height * scale);
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}
