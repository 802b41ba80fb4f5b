// Shows mplogic's interactive page in a sandboxed frame. A new page loads behind the old one, so nothing flickers.

import { $, createElement } from "./dom.js";

const container = $("diagram");
let currentPage;

export function showPage(page) {
  if (page === currentPage) return;
  currentPage = page;
  container.children[1]?.remove();
  const properties = { name: "mplogic-embedded", title: "The interactive diagram", sandbox: "allow-scripts" };
  container.append(createElement("iframe", { ...properties, srcdoc: page }));
}

// A page reports its height once it is ready, and whenever that changes.
addEventListener("message", ({ source, data }) => {
  const frame = [...container.children].find((frame) => frame.contentWindow === source);
  if (!frame) return;
  frame.style.height = `${Number(data.height)}px`;
  frame.previousElementSibling?.remove();
});
