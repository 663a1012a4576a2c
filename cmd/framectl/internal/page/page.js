/* global uPlot, withMarks */
// State reaches the document through text nodes alone.
(() => {
  "use strict";
  const byId = (id) => document.getElementById(id);
  const { turns, policy, reasons } = JSON.parse(byId("data").textContent);
  const exact = new Intl.NumberFormat("en").format;
  const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

  let chart;
  let shown = 1;

  function markShownTurn(chart) {
    const { ctx, bbox } = chart;
    const x = chart.valToPos(shown, "x", true);
    if (x >= bbox.left && x <= bbox.left + bbox.width) {
      ctx.save();
      ctx.fillStyle = "#1c233055";
      ctx.fillRect(x - devicePixelRatio / 2, bbox.top, devicePixelRatio, bbox.height);
      ctx.restore();
    }
  }

  // A peak may be one pixel wide. So the pointer picks the tallest turn within its reach, or the nearest of several.
  function nearestPeak(chart, nearest) {
    const reach = 8; // pixels
    const distance = (index) => Math.abs(chart.valToPos(index + 1, "x") - chart.cursor.left);
    const [first, last] = chart.series[0].idxs;
    const near = [nearest];
    for (let index = nearest - 1; index >= first && distance(index) <= reach; index--) near.push(index);
    for (let index = nearest + 1; index <= last && distance(index) <= reach; index++) near.push(index);
    const tallest = near.reduce((most, index) => Math.max(most, turns[index].sent), 0);
    const peaks = near.filter((index) => turns[index].sent >= 0.95 * tallest);
    return peaks.reduce((best, index) => (distance(index) < distance(best) ? index : best));
  }

  function draw() {
    const axis = { stroke: "#5b6575", grid: { stroke: "#edf0f3", width: 1 }, ticks: { show: false } };
    const value = (_, tokens) => (tokens == null ? "" : exact(tokens));
    const wholeSteps = [1, 10, 100, 1e3, 1e4, 1e5, 1e6].flatMap((power) => [power, 2 * power, 5 * power]);
    const lines = [
      { label: "whole state", colour: "#8a93a3", of: (turn) => turn.full },
      { label: "sent", colour: "#0072b2", of: (turn) => turn.sent, fill: "#0072b21f" },
      { label: "keyframe", colour: "#d55e00", of: (turn) => (turn.reason && turn.sent) || null, paths: () => null, points: { show: true, size: 7, fill: "#d55e00" } },
    ];
    const offerZoomOut = ({ scales: { x } }) => (byId("zoom-out").hidden = x.min <= 1 && x.max >= turns.length);
    chart?.destroy();
    chart = new uPlot({
      width: byId("tokens").clientWidth,
      height: 190,
      scales: { x: { time: false, range: (_, low, high) => [low - 0.5, high + 0.5] }, y: { range: (_, low, high) => [0, (high || 1) * 1.08] } },
      axes: [{ ...axis, size: 28, incrs: wholeSteps }, { ...axis, size: 48, values: (_, ticks) => ticks.map((tick) => short(tick)) }],
      series: [{ label: "turn", value }, ...lines.map((line) => ({ stroke: line.colour, width: 1.5, value, ...line }))],
      legend: { markers: { width: 0, fill: (_, index) => lines[index - 1]?.colour } },
      cursor: { dataIdx: (self, _, nearest) => (nearest == null ? null : nearestPeak(self, nearest)) },
      hooks: { draw: [markShownTurn, offerZoomOut] },
    }, [turns.map((_, index) => index + 1), ...lines.map((line) => turns.map(line.of))], byId("tokens"));
    chart.over.addEventListener("click", () => chart.cursor.idx != null && visit(nearestPeak(chart, chart.cursor.idx) + 1));
  }

  let composed = { index: -1, letters: [] };

  // Starts from the last keyframe, or from the kernel composed last if that is nearer.
  function completeKernel(index) {
    let from = index;
    while (turns[from].splice && from !== composed.index) from--;
    let letters = from === composed.index ? composed.letters : [...turns[from].text.replace(/\n\n[^]*/, "\n")];
    while (from < index) letters = turns[++from].splice.flatMap((part) => (typeof part === "string" ? [...part] : letters.slice(...part)));
    composed = { index, letters };
    return letters.join("");
  }

  const currentChange = () => byId("complete").querySelector(".current");

  function showChange(mark) {
    currentChange()?.classList.remove("current");
    mark?.classList.add("current");
    byId("complete").scrollTop = mark ? mark.offsetTop - 60 : 0; // with a few lines of context
  }

  // A delta says what has changed since the last frame that was stored.
  function showComplete(index) {
    const { text, reason, full } = turns[index];
    let base = Math.max(index - 1, 0);
    while (!reason && turns[base].transient) base--;
    byId("complete").replaceChildren(withMarks(completeKernel(base), completeKernel(index), text));
    const changes = byId("complete").childElementCount;
    const note = index === 0 ? "" : `; ${changes || "no"} ${changes === 1 ? "change" : "changes"} since turn ${base + 1}`;
    byId("complete-caption").textContent = `The whole state, ${exact(full)} tokens${note}`;
    byId("next-change").disabled = changes < 2;
    showChange(byId("complete").firstElementChild);
  }

  function show(number) {
    shown = Math.min(Math.max(Math.round(number) || 1, 1), turns.length);
    const { text, sent, reason, detail, transient } = turns[shown - 1];
    const why = reason ? `, because ${reasons[reason]}${detail ? ` (${detail})` : ""}` : "";
    const frame = `a ${reason ? "keyframe" : "delta"} of ${exact(sent)} tokens${why}. It is ${transient ? "not " : ""}stored in the history.`;
    byId("number").value = byId("slider").value = shown;
    byId("frame-caption").textContent = `The policy ${policy} sends ${sent ? frame : "nothing, because the history shows this state already."}`;
    byId("frame").textContent = sent ? text : "";
    byId("frame").scrollTop = 0;
    byId("previous").disabled = shown === 1;
    byId("next").disabled = shown === turns.length;
    showComplete(shown - 1);
    chart?.redraw(false);
  }

  function go(number) {
    show(number);
    history.replaceState(null, "", `#turn=${shown}`);
  }

  function visit(number) {
    go(number);
    byId("reader").scrollIntoView({ block: "nearest" });
  }

  function followLink(hash) {
    const number = new URLSearchParams(hash.slice(1)).get("turn");
    if (number !== null) visit(Number(number));
  }

  async function copy(button) {
    const code = button.previousElementSibling;
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(code); // a page served over plain HTTP has no clipboard
      button.textContent = "Selected";
    }
    button.addEventListener("blur", () => (button.textContent = "Copy"), { once: true });
  }

  function onClick(selector, act) {
    for (const element of document.querySelectorAll(selector)) element.addEventListener("click", () => act(element));
  }

  show(2);
  draw();

  onClick("#previous", () => go(shown - 1));
  onClick("#next", () => go(shown + 1));
  onClick("#next-change", () => showChange(currentChange().nextElementSibling ?? byId("complete").firstElementChild));
  onClick("#zoom-out", draw);
  onClick(".paste button", copy);
  byId("slider").addEventListener("input", (event) => show(event.target.valueAsNumber));
  for (const id of ["slider", "number"]) byId(id).addEventListener("change", (event) => go(event.target.valueAsNumber));
  // The chart takes its height only after this script ends, which moves the reader.
  addEventListener("load", () => followLink(location.hash));
  addEventListener("hashchange", () => followLink(location.hash));
  addEventListener("resize", () => chart.setSize({ width: byId("tokens").clientWidth, height: chart.height }));
})();
