// What the map's colours and marks mean.
import { count, evaluatedIn, labelOf, number } from "../format.js";
import { html } from "../html.js";
import { Key } from "../plan.js";
import { Figure, plot } from "../widgets.js";

const STEPS = 80;

export const limitOf = ({ goal, threshold, isBaseline }) =>
  `${goal === "max" ? "≥" : "≤"} ${number(threshold)}${isBaseline ? ", the baseline's" : ""}`;

function ramp({ axis, invert, fill, threshold }, width) {
  const steps = d3.pairs(d3.range(STEPS + 1).map((i) => invert(i / STEPS)));
  return plot({
    width,
    height: 38,
    marginTop: 3,
    marginBottom: 22,
    marginLeft: 8,
    marginRight: 8,
    x: { ticks: 4, tickSize: 3, ...axis },
    color: { type: "identity" },
    marks: [
      Plot.rect(steps, { x1: "0", x2: "1", fill: (ends) => fill(d3.mean(ends)), insetRight: -0.5 }),
      Plot.ruleX([threshold], { strokeWidth: 2, inset: -3 }),
    ],
  });
}

export const Ramp = ({ colouring }) => html`
  <${Figure} draw=${(width) => ramp(colouring, width)} inputs=${[colouring]} />
`;

export function Legend({ study, chart, colouring, withRamp }) {
  const predicted = d3.count(chart.designs, ({ source }) => source === "predicted" || undefined);
  const shaped = chart.designs.some(({ outline }) => outline);
  const hatched = html`
    <svg viewBox="0 0 14 14">
      <path fill="#86badf" d="M0 0H14V14H0Z" />
      <path stroke="#fff" stroke-width="2" d="M0 6 6 0M0 14 14 0M8 14 14 8" />
    </svg>
  `;
  return html`
    <figcaption class="legend">
      ${
        withRamp &&
        html`
          <div class="ramp">
            ${labelOf(colouring.quantity)}
            <${Ramp} colouring=${colouring} />
          </div>
        `
      }
      <div class="key">
        <${Key} kind=${shaped ? "evaluated" : "filled"}>${evaluatedIn(study)} (${count(chart.elites)})<//>
        ${predicted > 0 && html`<span>${hatched}Predicted only (${count(predicted)})</span>`}
        <${Key} kind="vacant">No design yet<//>
        ${colouring.threshold !== null && html`<${Key} kind="limit">${limitOf(colouring)}<//>`}
        ${
          chart.baseline &&
          html`
            <span>
              <svg viewBox="0 0 14 14"><path class="base" d="M7 1 13 7 7 13 1 7Z" /></svg>
              Baseline
            </span>
          `
        }
      </div>
      <p class="quiet">
        ${chart.panels.length > 1 ? "Each tile shows the best design behind it. " : ""}
        ${shaped ? "Outlines are to one scale. " : ""}Designs beyond an axis's range stand in its edge cells.
        ${chart.estimated.length ? ` The noise is averaged out of ${chart.estimated.join(", ")}.` : ""}
      </p>
    </figcaption>
  `;
}
