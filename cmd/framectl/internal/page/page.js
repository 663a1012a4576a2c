/* global uPlot */
// State reaches the document through text nodes alone.
(() => {
  "use strict";
  const byId = (id) => document.getElementById(id);
  const { wakes, bills } = JSON.parse(byId("data").textContent);
  const numbers = wakes.map((_, index) => index + 1);
  const reasons = [...new Set(wakes.map((wake) => wake.reason).filter(Boolean))];

  const rowColours = ["#1c2330", "#8a93a3", "#cc79a7", "#0072b2", "#009e73", "#d55e00"];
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

  function draw(id, lines, scale) {
    const axis = { stroke: "#5b6575", grid: { stroke: "#edf0f3", width: 1 }, ticks: { show: false } };
    const value = (_, tokens) => (tokens == null ? "" : exact(tokens));
    const wholeSteps = [1, 10, 100, 1e3, 1e4, 1e5, 1e6].flatMap((power) => [power, 2 * power, 5 * power]);
    const series = lines.map(({ colour, label, style }) => ({ label, stroke: colour, width: 1.5, value, ...style }));
    charts[id]?.destroy();
    const chart = new uPlot({
      width: byId(id).clientWidth,
      height: 230,
      scales: { x: { time: false, range: (_, low, high) => [low - 0.5, high + 0.5] }, y: scale },
      axes: [
        { ...axis, size: 28, incrs: wholeSteps },
        { ...axis, size: 48, values: (_, ticks) => ticks.map((tick) => (tick == null ? "" : short(tick))) },
      ],
      series: [{ label: "wake", value }, ...series],
      legend: { markers: { width: 0, fill: (_, index) => lines[index - 1]?.colour } },
      hooks: { draw: [markShownWake] },
    }, [numbers, ...lines.map((line) => line.values)], byId(id));
    chart.over.addEventListener("click", () => chart.cursor.idx != null && go(chart.cursor.idx + 1));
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
      { label: "complete", colour: "#8a93a3", values: wakes.map((wake) => wake.full) },
      { label: "sent", colour: "#0072b2", values: wakes.map((wake) => wake.sent), style: { fill: "#0072b21f" } },
      ...(wakes.some((wake) => wake.transient) ? [kept] : []),
      ...reasons.map((reason) => ({
        label: reason,
        colour: colourOf(reason),
        values: wakes.map((wake) => (wake.reason === reason ? wake.sent : null)),
        style: { paths: () => null, points: { show: true, size: 8, fill: colourOf(reason) } },
      })),
    ], fromZero);
  }

  function drawBill() {
    const logarithmic = byId("logarithmic").checked;
    draw("bill", bills.map(({ name, shares }, index) => ({
      label: name,
      colour: rowColours[index],
      values: shares.map((share) => (logarithmic && share <= 0 ? null : share)),
      style: { width: 2 },
    })), logarithmic ? { distr: 3 } : fromZero);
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

  function showComplete(index) {
    const linesOf = (text) => text.match(/[^\n]*\n/g);
    const before = index > 0 ? new Set(linesOf(completeKernel(index - 1))) : null;
    const content = document.createDocumentFragment();
    for (const line of linesOf(completeKernel(index))) {
      const changed = before && !before.has(line);
      content.append(changed ? Object.assign(document.createElement("mark"), { textContent: line }) : line);
    }
    content.normalize();
    byId("complete").replaceChildren(content);
  }

  function show(number) {
    shown = Math.min(Math.max(Math.round(number) || 1, 1), wakes.length);
    const { text, sent, full, reason, detail, transient } = wakes[shown - 1];
    const kind = reason ? `keyframe (${detail ? `${reason} at ${detail}` : reason})` : "delta";
    byId("number").value = byId("slider").value = shown;
    byId("frame-caption").textContent = `Sent: a ${transient ? "transient" : "kept"} ${kind}, ${exact(sent)} tokens`;
    byId("frame").textContent = text;
    byId("complete-caption").textContent = `The complete kernel, ${exact(full)} tokens, with changed lines marked`;
    showComplete(shown - 1);
    for (const chart of Object.values(charts)) chart.redraw(false);
  }

  function go(number) {
    show(number);
    history.replaceState(null, "", `#wake=${shown}`);
  }

  const linkedWake = () => Number(new URLSearchParams(location.hash.slice(1)).get("wake"));

  for (const dot of document.querySelectorAll("[data-reason]")) dot.style.background = colourOf(dot.dataset.reason);
  for (const dot of document.querySelectorAll("[data-row]")) dot.style.background = rowColours[dot.dataset.row];
  show(linkedWake() || 2);
  drawTokens();
  drawBill();

  byId("logarithmic").addEventListener("change", drawBill);
  byId("slider").addEventListener("input", (event) => show(event.target.valueAsNumber));
  for (const id of ["slider", "number"]) byId(id).addEventListener("change", (event) => go(event.target.valueAsNumber));
  addEventListener("hashchange", () => {
    show(linkedWake());
    byId("reader").scrollIntoView({ block: "nearest" });
  });
  addEventListener("resize", () => {
    for (const [id, chart] of Object.entries(charts)) chart.setSize({ width: byId(id).clientWidth, height: chart.height });
  });
})();
