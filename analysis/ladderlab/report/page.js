"use strict";
// Draws each t-trace when it comes into view. The firmware's text only ever becomes `textContent`.

const CLOSE = 20; // Going to a peak shows so many samples on each side of it.
const MARKED = 150; // With at most so many points in view, each gets a mark.
const dark = matchMedia("(prefers-color-scheme: dark)");
let library;

function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

async function loadLibrary() {
  const script = document.createElement("script");
  script.textContent = await unpack(document.getElementById("plotly").textContent);
  document.head.append(script);
}

function colours() {
  const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
  const [ink, line, trace] = ["--ink", "--line", "--trace"].map(colour);
  const axes = ["xaxis", "yaxis"].flatMap((axis) => [[`${axis}.gridcolor`, line], [`${axis}.zerolinecolor`, line]]);
  return [{ "line.color": trace, "marker.color": trace }, { "font.color": ink, ...Object.fromEntries(axes) }];
}

async function draw(box) {
  await (library ??= loadLibrary());
  const { figure, places, numbers } = JSON.parse(await unpack(box.dataset.plot));
  const [plot, output, menu] = [".plot", "output", "select"].map((name) => box.querySelector(name));
  const { x, y } = figure.data[0];
  const last = x.at(-1);
  const clear = "rgba(0,0,0,0)";
  const margin = { l: 48, r: 12, t: 8, b: 44 };
  const layout = { ...figure.layout, paper_bgcolor: clear, plot_bgcolor: clear, margin, showlegend: false };
  const marks = { type: "scatter", mode: "markers", x: [], y: [], hoverinfo: "skip" };
  await Plotly.newPlot(plot, [...figure.data, marks], layout, { displayModeBar: false, responsive: true, showTips: false });
  const paint = () => Plotly.update(plot, ...colours());
  dark.addEventListener("change", paint);
  await paint();

  let chosen;
  function tell(index) {
    chosen = x[index];
    output.textContent = `Sample ${chosen.toLocaleString("en")}: t = ${y[index]}\n${places[numbers[index]]}`;
  }
  const view = (from, to) => Plotly.relayout(plot, { "xaxis.range": [Math.max(from, 0), Math.min(to, last)] });
  function scale(factor) {
    const [from, to] = plot.layout.xaxis.range;
    const centre = from <= chosen && chosen <= to ? chosen : (from + to) / 2;
    const half = Math.max(((to - from) / 2) * factor, 4);
    view(centre - half, centre + half);
  }

  for (const event of ["plotly_hover", "plotly_click"]) plot.on(event, ({ points }) => tell(points[0].pointIndex));
  plot.on("plotly_relayout", () => {
    const [from, to] = plot.layout.xaxis.range;
    const inView = (_, index) => from <= x[index] && x[index] <= to;
    const marked = (values) => (x.filter(inView).length <= MARKED ? values.filter(inView) : []);
    Plotly.restyle(plot, { x: [marked(x)], y: [marked(y)] }, 1);
  });
  menu.addEventListener("change", () => {
    if (!menu.value) return view(0, last);
    tell(x.indexOf(Number(menu.value)));
    view(chosen - CLOSE, chosen + CLOSE);
  });
  for (const button of box.querySelectorAll("button")) {
    button.addEventListener("click", () => scale(Number(button.value)));
  }
  tell(x.indexOf(Number(menu.options[1].value)));
  box.classList.add("drawn");
}

const watcher = new IntersectionObserver((entries) => {
  for (const { isIntersecting, target } of entries) {
    if (!isIntersecting) continue;
    watcher.unobserve(target);
    draw(target);
  }
});
for (const box of document.querySelectorAll(".zoom")) {
  box.hidden = false;
  watcher.observe(box);
}
