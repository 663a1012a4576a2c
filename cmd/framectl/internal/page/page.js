/* global uPlot */
// State reaches the document through text nodes alone.
(() => {
  "use strict";
  const byId = (id) => document.getElementById(id);
  const { wakes } = JSON.parse(byId("data").textContent);
  const numbers = wakes.map((_, index) => index + 1);
  const reasons = [...new Set(wakes.map((wake) => wake.reason).filter(Boolean))];

  const reasonColours = ["#1c2330", "#e69f00", "#d55e00", "#009e73", "#cc79a7", "#7a4fc9", "#56b4e9", "#8c6d31", "#c1121f"];
  const colourOf = (reason) => reasonColours[reasons.indexOf(reason) % reasonColours.length];
  const exact = new Intl.NumberFormat("en").format;
  const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

  const charts = {};
  let shown = 1;

  function markShownWake(chart) {
    const { ctx, bbox } = chart;
    const x = chart.valToPos(shown, "x", true);
    if (x >= bbox.left && x <= bbox.left + bbox.width) {
      ctx.save();
      ctx.fillStyle = "#1c233055";
      ctx.fillRect(x - devicePixelRatio / 2, bbox.top, devicePixelRatio, bbox.height);
      ctx.restore();
    }
  }

  // A peak may be one pixel wide. So the pointer picks the nearest keyframe or tall wake within its reach.
  function nearestPeak(chart, nearest) {
    const reach = 8; // pixels
    const distance = (index) => Math.abs(chart.valToPos(index + 1, "x") - chart.cursor.left);
    const [first, last] = chart.series[0].idxs;
    const near = [nearest];
    for (let index = nearest - 1; index >= first && distance(index) <= reach; index--) near.push(index);
    for (let index = nearest + 1; index <= last && distance(index) <= reach; index++) near.push(index);
    const tallest = near.reduce((most, index) => Math.max(most, wakes[index].sent), 0);
    const peaks = near.filter((index) => wakes[index].reason || wakes[index].sent >= 0.8 * tallest);
    return peaks.reduce((best, index) => (distance(index) < distance(best) ? index : best));
  }

  function draw(id, lines, scale, pick = (_, nearest) => nearest) {
    const axis = { stroke: "#5b6575", grid: { stroke: "#edf0f3", width: 1 }, ticks: { show: false } };
    const value = (_, tokens) => (tokens == null ? "" : exact(tokens));
    const wholeSteps = [1, 10, 100, 1e3, 1e4, 1e5, 1e6].flatMap((power) => [power, 2 * power, 5 * power]);
    const series = lines.map(({ colour, label, style }) => ({ label, stroke: colour, width: 1.5, value, ...style }));
    const offerZoomOut = ({ scales: { x } }) => (byId(`${id}-zoom-out`).hidden = x.min <= 1 && x.max >= wakes.length);
    charts[id]?.destroy();
    const chart = new uPlot({
      width: byId(id).clientWidth,
      height: 210,
      scales: { x: { time: false, range: (_, low, high) => [low - 0.5, high + 0.5] }, y: scale },
      axes: [
        { ...axis, size: 28, incrs: wholeSteps },
        { ...axis, size: 48, values: (_, ticks) => ticks.map((tick) => (tick == null ? "" : short(tick))) },
      ],
      series: [{ label: "wake", value }, ...series],
      legend: { markers: { width: 0, fill: (_, index) => lines[index - 1]?.colour } },
      cursor: { dataIdx: (self, _, nearest) => (nearest == null ? null : pick(self, nearest)) },
      hooks: { draw: [markShownWake, offerZoomOut] },
    }, [numbers, ...lines.map((line) => line.values)], byId(id));
    chart.over.addEventListener("click", () => chart.cursor.idx != null && visit(pick(chart, chart.cursor.idx) + 1));
    charts[id] = chart;
  }

  const fromZero = { range: (_, low, high) => [Math.min(low, 0), (high || 1) * 1.08] };

  function drawTokens() {
    const kept = {
      label: "kept",
      colour: "#009e73",
      values: wakes.map((wake) => (wake.transient ? null : wake.sent)),
      style: { paths: uPlot.paths.bars({ size: [0.6, 6] }), fill: "#009e73", points: { show: false } },
    };
    draw("tokens", [
      { label: "as a keyframe", colour: "#8a93a3", values: wakes.map((wake) => wake.full) },
      { label: "sent", colour: "#0072b2", values: wakes.map((wake) => wake.sent), style: { fill: "#0072b21f" } },
      ...(wakes.some((wake) => wake.transient) ? [kept] : []),
      ...reasons.map((reason) => ({
        label: reason,
        colour: colourOf(reason),
        values: wakes.map((wake) => (wake.reason === reason ? wake.sent : null)),
        style: { paths: () => null, points: { show: true, size: 8, fill: colourOf(reason) } },
      })),
    ], fromZero, nearestPeak);
  }

  const encoder = new TextEncoder();
  const decoder = new TextDecoder();
  let composed = { index: -1, bytes: null };

  function spliced(before, parts) {
    const pieces = parts.map((part) => (typeof part === "string" ? encoder.encode(part) : before.subarray(...part)));
    const bytes = new Uint8Array(pieces.reduce((length, piece) => length + piece.length, 0));
    let at = 0;
    for (const piece of pieces) {
      bytes.set(piece, at);
      at += piece.length;
    }
    return bytes;
  }

  // Starts from the last keyframe, or from the kernel composed last if that is nearer.
  function completeKernel(index) {
    let from = index;
    while (wakes[from].splice && from !== composed.index) from--;
    let bytes = composed.bytes;
    if (from !== composed.index) bytes = encoder.encode(wakes[from].text.replace(/\n\n[^]*/, "\n"));
    while (from < index) bytes = spliced(bytes, wakes[++from].splice);
    composed = { index, bytes };
    return decoder.decode(bytes);
  }

  const marked = (className) => Object.assign(document.createElement("mark"), { className });

  // Each run of new lines gets one mark. An empty mark stands where lines left or moved, and none is new.
  function withMarks(before, lines) {
    const content = document.createDocumentFragment();
    const known = new Set(before);
    const pairs = new Set(before.map((line, at) => (before[at - 1] ?? "") + line));
    const firstChange = lines.findIndex((line, at) => line !== before[at]);
    let run = null;
    lines.forEach((line, at) => {
      if (!known.has(line)) {
        run ??= content.appendChild(marked(""));
        run.append(line);
        return;
      }
      if (!run && (at === firstChange || !pairs.has((lines[at - 1] ?? "") + line))) content.append(marked("gap"));
      run = null;
      content.append(line);
    });
    if (!run && (lines.at(-1) !== before.at(-1) || (firstChange < 0 && lines.length < before.length))) content.append(marked("gap"));
    content.normalize();
    return content;
  }

  const currentChange = () => byId("complete").querySelector(".current");

  function showChange(mark) {
    currentChange()?.classList.remove("current");
    mark?.classList.add("current");
    byId("complete").scrollTop = mark ? mark.offsetTop - 60 : 0; // with a few lines of context
  }

  // A heading such as "plan (59 lines):" changes with its count, but the change to read is further down.
  const isHeading = (mark) => /^.* \(\d+ (unnamed )?(row|line).*\):\n$/.test(mark.textContent);

  function showComplete(index) {
    const linesOf = (wake) => completeKernel(wake).match(/[^\n]*\n/g);
    byId("complete").replaceChildren(withMarks(linesOf(Math.max(index - 1, 0)), linesOf(index)));
    const marks = [...byId("complete").children];
    const changes = marks.length;
    const note = index === 0 ? "" : `; ${changes || "no"} ${changes === 1 ? "change" : "changes"}`;
    byId("complete-caption").textContent = `${exact(wakes[index].full)} tokens${note}`;
    byId("next-change").disabled = changes < 2;
    showChange(marks.find((mark) => !isHeading(mark)) ?? marks[0]);
  }

  function show(number) {
    shown = Math.min(Math.max(Math.round(number) || 1, 1), wakes.length);
    const { text, sent, reason, detail, transient } = wakes[shown - 1];
    const kind = reason ? `keyframe (${detail ? `${reason} at ${detail}` : reason})` : "delta";
    byId("number").value = byId("slider").value = shown;
    byId("frame-caption").textContent = `Sent: a ${kind}, ${exact(sent)} tokens, ${transient ? "transient" : "kept in the history"}`;
    byId("frame").textContent = text;
    byId("frame").scrollTop = 0;
    byId("previous").disabled = shown === 1;
    byId("next").disabled = shown === wakes.length;
    showComplete(shown - 1);
    for (const chart of Object.values(charts)) chart.redraw(false);
  }

  function go(number) {
    show(number);
    history.replaceState(null, "", `#wake=${shown}`);
  }

  function visit(number) {
    go(number);
    byId("reader").scrollIntoView({ block: "nearest" });
  }

  function followLink(hash) {
    const number = new URLSearchParams(hash.slice(1)).get("wake");
    if (number !== null) visit(Number(number));
  }

  function toggleRanking(button) {
    const unfolded = button.closest("section").classList.toggle("unfolded");
    button.dataset.label ??= button.textContent;
    button.textContent = unfolded ? "Show fewer" : button.dataset.label;
    button.setAttribute("aria-expanded", unfolded);
  }

  async function copy(button) {
    const code = button.previousElementSibling;
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(code); // a page served over plain HTTP has no clipboard
      button.textContent = "Press Ctrl+C";
    }
    button.addEventListener("blur", () => (button.textContent = "Copy"), { once: true });
  }

  function onClick(selector, act) {
    for (const element of document.querySelectorAll(selector)) element.addEventListener("click", () => act(element));
  }

  for (const dot of document.querySelectorAll("[data-reason]")) dot.style.background = colourOf(dot.dataset.reason);
  show(2);
  drawTokens();

  onClick("#previous", () => go(shown - 1));
  onClick("#next", () => go(shown + 1));
  onClick("#next-change", () => showChange(currentChange().nextElementSibling ?? byId("complete").firstElementChild));
  onClick("#tokens-zoom-out", drawTokens);
  onClick(".unfold", toggleRanking);
  onClick(".paste button", copy);
  // A link to the address that is already open fires no hashchange.
  onClick('a[href^="#wake="]', (link) => link.hash === location.hash && followLink(link.hash));
  byId("slider").addEventListener("input", (event) => show(event.target.valueAsNumber));
  for (const id of ["slider", "number"]) byId(id).addEventListener("change", (event) => go(event.target.valueAsNumber));
  // The charts take their height only after this script ends, which moves the reader.
  addEventListener("load", () => followLink(location.hash));
  addEventListener("hashchange", () => followLink(location.hash));
  addEventListener("resize", () => {
    for (const [id, chart] of Object.entries(charts)) chart.setSize({ width: byId(id).clientWidth, height: chart.height });
  });
})();
