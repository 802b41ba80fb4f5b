// The page inside <iframe name="mplogic-embedded">, as in the playground: it has no heading, and reports its height.

const isEmbedded = window.name === "mplogic-embedded";
const MAX_STAGE_PIXELS = 520,
  STAGE_SCALE = 1.25;

function adaptToFrame() {
  document.body.classList.add("embedded");
  $("stage").style.setProperty("--aspect-ratio", fullView.width / fullView.height);
  $("stage").style.setProperty("--stage-height", `${Math.min(STAGE_SCALE * fullView.height, MAX_STAGE_PIXELS)}px`);
  let previousWidth;
  const reportHeight = () => {
    if (!innerWidth) return;
    if (innerWidth !== previousWidth) fitToWindow();
    previousWidth = innerWidth;
    parent.postMessage({ height: Math.ceil(document.body.getBoundingClientRect().height) }, "*");
  };
  new ResizeObserver(reportHeight).observe(document.body);
  // A browser may not run observers in a frame that is out of sight, and may size that frame only after it has loaded.
  const reportWhenSized = () => (innerWidth ? reportHeight() : setTimeout(reportWhenSized, 100));
  addEventListener("load", reportWhenSized);
}
