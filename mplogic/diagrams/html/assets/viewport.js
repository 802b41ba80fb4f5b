// Pan and zoom, by pointer, wheel and keyboard.

const svg = document.querySelector("#stage > svg");
const view = svg.viewBox.baseVal,
  fullView = { x: view.x, y: view.y, width: view.width, height: view.height };
const DRAG_THRESHOLD_PIXELS = 5,
  ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const pointers = new Map();
const toDiagramPoint = (x, y) => new DOMPoint(x, y).matrixTransform(svg.getScreenCTM().inverse());
const isPlainKey = (event) =>
  !(event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select"));
let dragDistance = 0;

function zoomBy(factor, centre = { x: view.x + view.width / 2, y: view.y + view.height / 2 }) {
  factor = Math.min(Math.max(factor, view.width / (4 * fullView.width)), view.width / 60);
  const [x, y] = [centre.x - (centre.x - view.x) / factor, centre.y - (centre.y - view.y) / factor];
  Object.assign(view, { x, y, width: view.width / factor, height: view.height / factor });
}

function fitToWindow() {
  Object.assign(view, fullView);
  zoomBy(Math.min(0.95, 2.2 / svg.getScreenCTM().a)); // a small net is not enlarged to fill the window
}

// Centres the view on the diagram's element `node`, unless all of it is visible.
function revealNode(node) {
  const [box, frame] = [node.getBoundingClientRect(), svg.getBoundingClientRect()];
  if (box.left >= frame.left && box.right <= frame.right && box.top >= frame.top && box.bottom <= frame.bottom) return;
  const centre = toDiagramPoint(box.x + box.width / 2, box.y + box.height / 2);
  Object.assign(view, { x: centre.x - view.width / 2, y: centre.y - view.height / 2 });
}

svg.addEventListener("wheel", (event) => {
  if (isEmbedded && !event.ctrlKey) return; // the wheel scrolls the host page
  event.preventDefault();
  zoomBy(
    Math.exp((-Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY), 40)) / 200),
    toDiagramPoint(event.x, event.y),
  );
});
svg.addEventListener("pointerdown", (event) => {
  if (!pointers.size) dragDistance = 0;
  pointers.set(event.pointerId, event);
});
// The dragged element stays under the pointer, so the browser reports the end of a drag as a click on it.
svg.addEventListener("click", (event) => dragDistance > DRAG_THRESHOLD_PIXELS && event.stopPropagation(), {
  capture: true,
});
for (const type of ["pointerup", "pointercancel"]) addEventListener(type, (event) => pointers.delete(event.pointerId));
addEventListener("pointermove", (event) => {
  const previous = pointers.get(event.pointerId),
    other = [...pointers.values()].find((pointer) => pointer !== previous);
  if (!previous) return;
  pointers.set(event.pointerId, event);
  dragDistance += Math.hypot(event.x - previous.x, event.y - previous.y);
  if (other) {
    const getDistance = (pointer) => Math.hypot(pointer.x - other.x, pointer.y - other.y) || 1;
    zoomBy(getDistance(event) / getDistance(previous), toDiagramPoint(other.x, other.y));
  } else {
    const from = toDiagramPoint(previous.x, previous.y),
      to = toDiagramPoint(event.x, event.y);
    Object.assign(view, { x: view.x + from.x - to.x, y: view.y + from.y - to.y });
  }
});
document.addEventListener("keydown", (event) => {
  if (!isPlainKey(event)) return;
  const arrow = ARROWS[event.key];
  if (arrow && (event.shiftKey || (!net?.hasDelays && event.target !== $("panel")))) {
    const panDistance = 60 / svg.getScreenCTM().a;
    Object.assign(view, { x: view.x + arrow[0] * panDistance, y: view.y + arrow[1] * panDistance });
    event.preventDefault();
  }
  $({ "+": "zoom-in", "=": "zoom-in", "-": "zoom-out", 0: "fit" }[event.key])?.click();
});
[$("zoom-in").onclick, $("zoom-out").onclick, $("fit").onclick] = [
  () => zoomBy(1.4),
  () => zoomBy(1 / 1.4),
  fitToWindow,
];
$("zoom").hidden = false;
