// Progress against evaluations, and predicted against true.
import { labelOf, number, titleOf } from "../format.js";
import { html } from "../html.js";
import { AXIS, BLUE, Figure, plot } from "../widgets.js";

const SPARSE = { ...AXIS, ticks: 5 };
const FRAME = { marginLeft: 74, marginBottom: 42, marginTop: 14, marginRight: 18 };

function curve(points, y, axis, base, width) {
  const channels = { x: "evaluations", y };
  return plot({
    ...FRAME,
    width,
    height: 220,
    x: { ...SPARSE, label: "Evaluations", zero: true, tickFormat: "~s" },
    y: { ...SPARSE, grid: true, nice: true, tickFormat: number, ...axis },
    marks: [
      Plot.ruleY([base], { strokeDasharray: "4 3" }),
      Plot.text([base], { y: Plot.identity, text: () => "baseline", frameAnchor: "right", dy: -7 }),
      Plot.line(points, { ...channels, stroke: BLUE, strokeWidth: 2, tip: true }),
      Plot.dot(points.length < 30 ? points : [], { ...channels, fill: BLUE }),
    ],
  });
}

/** A `plain` one is for readers who don't know the search's own measures. */
export function Progress({ points, chart: { objective, baseline }, plain }) {
  const curves = [
    [`The best so far: ${labelOf(objective)}`, "best", { label: titleOf(objective) }, baseline?.values[objective.name]],
    ["Coverage: the share of cells with a design", "coverage", { label: "Coverage (%)", percent: true, zero: true }],
    !plain && ["QD score: each design's quality from 0 to 1, added up", "qd_score", { label: "QD score", zero: true }],
  ];
  const figure = ([title, y, axis, base]) => html`
    <figure>
      <figcaption>${title}</figcaption>
      <${Figure} draw=${(width) => curve(points, y, axis, base, width)} inputs=${[points, base]} />
    </figure>
  `;
  return html`<div class="curves">${curves.filter(Boolean).map(figure)}</div>`;
}

function scatter(forecast, width) {
  const points = forecast.samples.map((sample, i) => ({
    sample,
    predicted: forecast.predicted[i],
    true: forecast.true[i],
  }));
  const domain = d3
    .scaleLinear(d3.extent([...forecast.predicted, ...forecast.true]), [0, 1])
    .nice()
    .domain();
  const side = Math.min(width, 340);
  return plot({
    ...FRAME,
    width: side,
    height: side - 24,
    x: { ...SPARSE, label: "Evaluated", domain, grid: true },
    y: { ...SPARSE, label: "Predicted beforehand", domain, grid: true },
    marks: [
      Plot.line(
        domain.map((end) => [end, end]),
        { strokeDasharray: "4 3", strokeWidth: 1 },
      ),
      Plot.dot(points, {
        x: "true",
        y: "predicted",
        fill: BLUE,
        fillOpacity: 0.55,
        r: 3.5,
        channels: { Design: "sample" },
        tip: true,
      }),
    ],
  });
}

export function Forecasts({ forecasts, quantities }) {
  const figure = (forecast) => html`
    <figure>
      <figcaption>
        ${labelOf(quantities.find(({ name }) => name === forecast.name) ?? forecast)}
        <small>RMSE ${number(forecast.rmse)} on ${forecast.samples.length} designs</small>
      </figcaption>
      <${Figure} draw=${(width) => scatter(forecast, width)} inputs=${[forecast]} />
    </figure>
  `;
  return html`<div class="curves">${forecasts.map(figure)}</div>`;
}
