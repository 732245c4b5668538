// Values with their errors, beside the baseline's.
import { change, designName, evaluatedIn, measured, titleOf, unitOf, valueOf } from "../format.js";
import { html } from "../html.js";
import { plotOf, squareOf, Thumbnail, zonesOf } from "../plan.js";

const UNCOMPARED = ["worst_direction", "converged"]; // a percentage of these means nothing
const MOST_PARAMETERS = 24; // nobody compares more by eye, and a chart holds only the first of many

export function Source({ study, design: { source, pending } }) {
  const texts = { predicted: "Predicted only", failed: "Failed" };
  const text = pending ? "Being evaluated" : (texts[source] ?? evaluatedIn(study));
  return html`<span class="badge ${source}">${text}</span>`;
}

const hasStandardErrors = ({ source, errors }) => source !== "predicted" && Object.keys(errors).length > 0;

const Name = ({ quantity }) => html`
  <th scope="row">
    ${titleOf(quantity)}
    <small>${unitOf(quantity)}</small>
  </th>
`;

function Value({ design, name, baseline }) {
  const value = valueOf(design, name);
  const compared = baseline && design.source !== "baseline";
  return html`
    <td class=${design.source}>
      ${design.source === "predicted" && name in design.errors && "≈ "}${measured(value, design.errors[name])}
      ${
        compared &&
        html`
          <small title="Change from the baseline">
            ${!UNCOMPARED.includes(name) && change(value, baseline.values[name])}
          </small>
        `
      }
    </td>
  `;
}

/** Those that are no mere parameters, and that any of the designs has. */
const recordedIn = (quantities, designs) =>
  quantities.filter(({ name, parameter }) => !parameter && designs.some((design) => valueOf(design, name) !== null));

export const Values = ({ design, quantities, baseline }) => html`
  <table class="values">
    <tbody>
      ${quantities.map(
        (each) => html`
          <tr>
            <${Name} quantity=${each} />
            <${Value} design=${design} name=${each.name} baseline=${baseline} />
          </tr>
        `,
      )}
    </tbody>
  </table>
`;

/** A column for each design. `heading` and `footer` give what stands above and below its values. */
export function Comparison({ study, designs, baseline, quantities, plan, plain, heading = designName, footer }) {
  const columns = baseline && designs[0]?.source !== "baseline" ? [baseline, ...designs] : designs;
  const [plot, zones] = [plotOf(plan), zonesOf(plan)];
  const outlines = [plot, ...zones, ...columns.map(({ outline }) => outline)].filter(Boolean);
  const head = (design) => html`
    <th scope="col" key=${design.key}>
      ${
        !plain &&
        design.outline &&
        html`<${Thumbnail} ...${design} plot=${plot} zones=${zones} square=${squareOf(outlines)} />`
      }
      <div>${heading(design)}</div>
      ${!plain && html`<${Source} study=${study} design=${design} />`}
    </th>
  `;
  const row = (quantity) => html`
    <tr>
      <${Name} quantity=${quantity} />
      ${columns.map((design) => html`<${Value} design=${design} name=${quantity.name} baseline=${baseline} />`)}
    </tr>
  `;
  // Without an outline, only its parameters say what a design is.
  const names = plain || study.shaped ? [] : Object.keys(designs[0].parameters);
  const parameter = (name) => row(quantities.find((each) => each.name === name) ?? { name });
  return html`
    <div class="scrolling" tabindex="0" role="region" aria-label="Values">
      <table class="values comparison">
        <thead>
          <tr>
            <td />
            ${columns.map(head)}
          </tr>
          ${
            footer &&
            html`
              <tr>
                <td />
                ${columns.map((design) => html`<td>${footer(design)}</td>`)}
              </tr>
            `
          }
        </thead>
        <tbody>${recordedIn(quantities, columns).map(row)}</tbody>
        ${
          names.length > 0 &&
          names.length <= MOST_PARAMETERS &&
          html`
            <tbody>
              <tr><th scope="rowgroup" colspan=${columns.length + 1}><b>Parameters</b></th></tr>
              ${names.map(parameter)}
            </tbody>
          `
        }
      </table>
    </div>
    <p class="quiet">
      ${columns.some(hasStandardErrors) && "± is a standard error. "}
      ${columns.some(({ source }) => source === "predicted") && "≈ marks a prediction, with its standard deviation. "}
      ${columns.length > designs.length && "Percentages are changes from the baseline."}
    </p>
  `;
}
