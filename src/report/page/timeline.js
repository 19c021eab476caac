// Draws each .timeline from the JSON inside it, which plot_data.cpp writes.
// Text from a log enters the page through textContent alone.

/**
 * @typedef {(number | null)[]} Values
 * @typedef {{mean: Values, least?: Values, most?: Values}} Reading
 * @typedef {{number: number, start: number, end: number, gap: boolean, limiter: string,
 *            label: string, text: string}} Phase
 * @typedef {{title: string, timed: boolean, end: number, limits: Record<string, number | null>,
 *            phases: Phase[], times: number[], readings: Record<string, Reading>}} Gpu
 * @typedef {{key: string, label: string, colour: string, dash?: number[], from?: number}} Line
 * @typedef {{title: string, unit: string, per?: number, height: number, lines: Line[]}} Panel
 * @typedef {import("uplot")} Plot
 */

const AXIS_PX = 48;
const MARGIN_PX = 24;
const LIMIT = { colour: "quiet", dash: [6, 4] };

/** A line with `from` is left out unless it reaches that value. @type {Panel[]} */
const PANELS = [
  {
    title: "Activity",
    unit: "%",
    height: 170,
    lines: [
      { key: "utilization_pct", label: "Utilization", colour: "quiet", dash: [2, 3] },
      { key: "sm_pct", label: "SMs", colour: "green" },
      { key: "fill_pct", label: "SMs with a block", colour: "sky", dash: [10, 2, 2, 2] },
      { key: "tensor_pct", label: "Tensor", colour: "blue", dash: [6, 2, 1, 2], from: 3 },
      { key: "fp32_pct", label: "FP32", colour: "pink", dash: [8, 3], from: 10 },
      { key: "fp64_pct", label: "FP64", colour: "red", dash: [8, 2, 1, 2, 1, 2], from: 10 },
      { key: "fp16_pct", label: "FP16", colour: "sky", dash: [4, 4], from: 10 },
      { key: "integer_pct", label: "Integer", colour: "ink", dash: [1, 4], from: 15 },
      { key: "dram_pct", label: "DRAM", colour: "orange", dash: [12, 2] },
      { key: "memory_utilization_pct", label: "Memory busy", colour: "orange", dash: [12, 2] },
    ],
  },
  {
    title: "Power",
    unit: "W",
    height: 110,
    lines: [
      { key: "power_w", label: "Draw", colour: "red" },
      { key: "power_limit_w", label: "Limit", ...LIMIT },
    ],
  },
  {
    title: "SM clock",
    unit: "MHz",
    height: 80,
    lines: [
      { key: "sm_clock_mhz", label: "Clock", colour: "blue" },
      { key: "max_sm_clock_mhz", label: "Maximum", ...LIMIT },
    ],
  },
  {
    title: "Temperature",
    unit: "°C",
    height: 80,
    lines: [{ key: "temperature_c", label: "GPU", colour: "pink" }],
  },
  {
    title: "Memory",
    unit: "GiB",
    per: 1024,
    height: 80,
    lines: [
      { key: "memory_used_mib", label: "In use", colour: "green" },
      { key: "memory_mib", label: "Total", ...LIMIT },
    ],
  },
];

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Element} parent
 * @param {Tag} tag
 */
function add(parent, tag, className = "", text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.className = className;
  element.textContent = text;
  return element;
}

/** @param {string} name */
function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** "4.2 s", "12:05" or "26:12:05", with decimals if `step` is under a second.
 * @param {number} seconds @param {number} step @param {number} longest */
function clock(seconds, step, longest) {
  const decimals = step >= 1 ? 0 : step >= 0.1 ? 1 : 2;
  const rounded = Number(seconds.toFixed(decimals));
  if (longest < 180) return `${rounded.toFixed(decimals)} s`;
  const minutes = Math.floor(rounded / 60);
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  if (longest < 3600) return `${minutes}:${rest}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

/** A CSS background with the line's colour and dashes, for the legend. @param {Line} line */
function lineSample(line) {
  let at = 0;
  const stops = (line.dash ?? [1, 0]).map(
    (length, i) => `${i % 2 ? "#0000" : colour(line.colour)} ${at}px ${(at += length)}px`,
  );
  return `repeating-linear-gradient(90deg, ${stops.join()})`;
}

/** The lines of a panel that the GPU has readings for. @param {Panel} panel @param {Gpu} gpu */
function linesOf(panel, gpu) {
  const lines = panel.lines.flatMap((line) => {
    const limit = gpu.limits[line.key];
    const reading = gpu.readings[line.key] ?? (limit && { mean: gpu.times.map(() => limit) });
    const superseded = line.key === "memory_utilization_pct" && "dram_pct" in gpu.readings;
    if (!reading || superseded) return [];
    const shows = (reading.most ?? reading.mean).some((value) => (value ?? -1) >= (line.from ?? 0));
    return shows ? [{ ...line, reading }] : [];
  });
  return lines.some((line) => !(line.key in gpu.limits)) ? lines : [];
}

/** The points' places in `gpu.times`, with a -1 inside each gap to break the lines there.
 * @param {Gpu} gpu */
function pointsOf(gpu) {
  const breaks = gpu.phases.filter((phase) => phase.gap);
  return [
    ...gpu.times.map((time, index) => ({ time, index })),
    ...breaks.map((phase) => ({ time: (phase.start + phase.end) / 2, index: -1 })),
  ].sort((a, b) => a.time - b.time);
}

class Timeline {
  /** @param {HTMLElement} root */
  constructor(root) {
    /** @type {{start: number | null, end: number | null, gpus: Gpu[]}} */
    const data = JSON.parse(root.querySelector("script")?.textContent ?? "");
    this.root = root;
    this.gpu = data.gpus[0];
    /** @type {Plot[]} */
    this.plots = [];
    this.syncKey = `timeline-${[...document.querySelectorAll(".timeline")].indexOf(root)}`;
    this.range = { min: data.start ?? 0, max: data.end ?? this.end() };
    this.addControls(data.gpus);
    this.band = add(root, "div", "band");
    this.readout = add(root, "p", "readout");
    this.panels = add(root, "div");
    this.list = add(root, "details");
    this.list.ontoggle = () => this.fillList();
    this.draw();
    new ResizeObserver(() => requestAnimationFrame(() => this.resize())).observe(root);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
  }

  end() {
    return Math.max(this.gpu.end, 0.001);
  }

  /** @param {number} time */
  timeWords(time, step = 0.1) {
    return this.gpu.timed ? clock(time, step, this.gpu.end) : `#${Math.round(time) + 1}`;
  }

  /** @param {Gpu[]} gpus */
  addControls(gpus) {
    const controls = add(this.root, "div", "controls");
    if (gpus.length > 1) {
      const choice = add(controls, "select");
      choice.ariaLabel = "GPU";
      for (const gpu of gpus) add(choice, "option", "", gpu.title);
      choice.onchange = () => {
        const whole = this.range.min === 0 && this.range.max === this.end();
        this.gpu = gpus[choice.selectedIndex];
        if (whole || this.range.max > this.end()) this.range = { min: 0, max: this.end() };
        this.draw();
      };
    }
    /** Each moves the two ends by these shares of the time in view.
     * @type {[string, string, number, number][]} */
    const moves = [
      ["+", "Zoom in", 0.25, -0.25],
      ["−", "Zoom out", -0.5, 0.5],
      ["←", "Earlier", -0.5, -0.5],
      ["→", "Later", 0.5, 0.5],
    ];
    for (const [sign, label, left, right] of moves) {
      const button = add(controls, "button", "", sign);
      button.title = button.ariaLabel = label;
      button.onclick = () => {
        const { min, max } = this.range;
        this.show(min + left * (max - min), max + right * (max - min));
      };
    }
    add(controls, "button", "", "Show all").onclick = () => this.show(0, this.end());
    add(controls, "span", "quiet", "Drag across a plot, or pick a phase, to zoom.");
  }

  /** @param {number} min @param {number} max */
  show(min, max) {
    const span = Math.min(Math.max(max - min, this.gpu.timed ? 0.2 : 4), this.end());
    const start = Math.min(Math.max(min, 0), this.end() - span);
    this.range = { min: start, max: start + span };
    for (const plot of this.plots) plot.setScale("x", this.range);
    this.drawBand();
  }

  resize() {
    const width = this.root.clientWidth;
    if (this.plots[0]?.width === width) return;
    for (const plot of this.plots) plot.setSize({ width, height: plot.height });
    this.drawBand();
  }

  draw() {
    for (const plot of this.plots) plot.destroy();
    this.panels.replaceChildren();
    const panels = PANELS.filter((panel) => linesOf(panel, this.gpu).length > 0);
    this.plots = panels.map((panel, i) => this.addPlot(panel, i === 0 || i === panels.length - 1));
    this.band.hidden = this.list.hidden = this.gpu.phases.length === 0;
    this.show(this.range.min, this.range.max);
    this.describe(null);
    this.fillList();
  }

  drawBand() {
    const { min, max } = this.range;
    const pixels = this.band.clientWidth;
    this.band.replaceChildren();
    for (const phase of this.gpu.phases) {
      const left = (Math.max(phase.start, min) - min) / (max - min);
      const width = (Math.min(phase.end, max) - min) / (max - min) - left;
      if (width <= 0) continue;
      const piece = add(this.band, "button", phase.limiter + (width * pixels > 8 ? " wide" : ""));
      piece.style.cssText = `left: ${100 * left}%; width: ${100 * width}%`;
      piece.ariaLabel = `${phase.label}: ${phase.text}`;
      if (width * pixels < 8) piece.tabIndex = -1;
      if (width * pixels > 7 * phase.label.length + 16) add(piece, "span", "", phase.label);
      const middle = (phase.start + phase.end) / 2;
      piece.onmouseenter = piece.onfocus = () => this.describe(middle);
      const margin = (phase.end - phase.start) / 10;
      piece.onclick = () => this.show(phase.start - margin, phase.end + margin);
    }
  }

  /** Names the phase at `time`, or with null gives the key to the band.
   * @param {number | null} time */
  describe(time) {
    /** @param {string} limiter @param {string} label */
    const chip = (limiter, label) => {
      const element = add(this.readout, "span", "chip");
      add(element, "i", limiter);
      element.append(label);
    };
    this.readout.replaceChildren();
    if (time === null) {
      for (const limiter of new Set(this.gpu.phases.map((phase) => phase.limiter))) {
        chip(limiter, limiter);
        this.readout.append("\u2003 ");
      }
      return;
    }
    const phase = this.gpu.phases.find((candidate) => time <= candidate.end);
    this.readout.append(`${this.timeWords(time)}\u2003`);
    if (!phase) return;
    chip(phase.limiter, phase.label);
    const when = `${this.timeWords(phase.start)} to ${this.timeWords(phase.end)}`;
    this.readout.append(` · phase ${phase.number}, ${when}${phase.text && " · "}${phase.text}`);
  }

  fillList() {
    this.list.replaceChildren();
    add(this.list, "summary", "", "Each phase in turn");
    if (!this.list.open) return;
    const table = add(add(this.list, "div", "scroll"), "table");
    for (const phase of this.gpu.phases) {
      const row = add(table, "tr");
      const cells = [phase.number, this.timeWords(phase.start), phase.label];
      for (const cell of cells) add(row, "td", "", String(cell));
      add(row, "td", "prose", phase.text);
    }
  }

  /** @param {Panel} panel @param {boolean} showsTime @returns {import("uplot").Axis[]} */
  axes(panel, showsTime) {
    const look = {
      stroke: colour("quiet"),
      font: "11px system-ui, sans-serif",
      ticks: { show: false },
    };
    const grid = { stroke: colour("rule"), width: 1 };
    const steps = [1, 2, 5, 10, 15, 30];
    const clockSteps = [0.02, 0.05, 0.1, 0.2, 0.5, ...steps, ...steps.map((step) => 60 * step)];
    for (const hours of [1, 2, 3, 6, 12, 24, 48, 120, 240, 720, 2400])
      clockSteps.push(3600 * hours);
    return [
      {
        ...look,
        grid,
        size: showsTime ? 22 : 2,
        space: 75,
        incrs: this.gpu.timed
          ? clockSteps
          : [0, 1, 2, 3, 4, 5, 6, 7].flatMap((e) => [1, 2, 5].map((m) => m * 10 ** e)),
        values: (_plot, ticks, _axis, _space, step) =>
          ticks.map((tick) => (showsTime ? this.timeWords(tick, step) : "")),
      },
      { ...look, grid, size: AXIS_PX, space: panel.height > 100 ? 28 : 22 },
    ];
  }

  /** @param {Panel} panel @param {boolean} showsTime */
  addPlot(panel, showsTime) {
    const points = pointsOf(this.gpu);
    const per = panel.per ?? 1;
    /** @param {Values} values */
    const column = (values) =>
      points.map(({ index }) => (values[index] == null ? null : values[index] / per));
    /** @param {number | null | undefined} value */
    const words = (value) => (value ?? 0).toFixed(per > 1 ? 1 : 0);

    /** @type {Values[]} */
    const columns = [];
    /** @type {import("uplot").Series[]} */
    const series = [{ class: "hidden" }];
    /** @type {import("uplot").Band[]} */
    const bands = [];
    /** @type {string[]} */
    const samples = [];
    for (const line of linesOf(panel, this.gpu)) {
      const { mean, least, most } = line.reading;
      const peaks = most && column(most);
      columns.push(column(mean));
      samples[series.length] = lineSample(line);
      series.push({
        label: line.label,
        stroke: colour(line.colour),
        dash: line.dash?.map((length) => length * devicePixelRatio),
        width: 1.6,
        points: { show: points.length < 30, size: 4 },
        value: (_plot, value, _series, i) => {
          if (value == null || i == null) return "";
          const peak = peaks && words(peaks[i]) !== words(value) ? `, peak ${words(peaks[i])}` : "";
          return `${words(value)} ${panel.unit}${peak}`;
        },
      });
      if (!least || !peaks) continue;
      // Where a point stands for many samples, a shade spans their extremes.
      const edge = { class: "hidden", stroke: "#0000", points: { show: false } };
      columns.push(peaks, column(least));
      series.push({ ...edge }, { ...edge });
      bands.push({
        series: [series.length - 2, series.length - 1],
        fill: `${colour(line.colour)}30`,
      });
    }

    const box = add(this.panels, "div", "plot");
    add(box, "h4", "", `${panel.title} (${panel.unit})`);
    /** @type {import("uplot").Options} */
    const options = {
      width: this.root.clientWidth,
      height: panel.height + (showsTime ? 20 : 0),
      padding: [6, MARGIN_PX, 4, 0],
      series,
      bands,
      legend: { markers: { width: 0, fill: (_plot, i) => samples[i] ?? "none" } },
      axes: this.axes(panel, showsTime),
      scales: {
        x: { time: false },
        y: { range: (_plot, _min, max) => [0, panel.unit === "%" ? 102 : 1.05 * (max || 1)] },
      },
      cursor: {
        y: false,
        points: { show: false },
        drag: { setScale: false },
        sync: {
          key: this.syncKey,
          filters: { pub: (type) => type.startsWith("mousemove") || type === "mouseleave" },
        },
        bind: { dblclick: () => () => (this.show(0, this.end()), null) },
      },
      hooks: {
        setSelect: [(plot) => this.zoomToSelection(plot)],
        setCursor: [
          (plot) => {
            const left = plot.cursor.left ?? -1;
            if (plot === this.plots[0]) this.describe(left < 0 ? null : plot.posToVal(left, "x"));
          },
        ],
        setSeries: [
          (plot, i, { show }) => {
            if (i === null || series[i].class || !series[i + 1]?.class || show === undefined)
              return;
            for (const edge of [i + 1, i + 2]) plot.setSeries(edge, { show });
          },
        ],
      },
    };
    return new uPlot(options, [points.map((point) => point.time), ...columns], box);
  }

  /** @param {Plot} plot */
  zoomToSelection(plot) {
    const { left, width } = plot.select;
    if (width > 3) this.show(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
    for (const each of this.plots) each.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
  }
}

for (const root of document.querySelectorAll("div")) {
  if (root.classList.contains("timeline")) new Timeline(root);
}
