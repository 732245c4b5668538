// How the search went: progress, the models' accuracy, parallel coordinates and failures.
import { useState } from "preact/hooks";
import { pathOf } from "../api.js";
import { count, designName } from "../format.js";
import { useLoad } from "../hooks.js";
import { html } from "../html.js";
import { evaluatedQueryOf, following, useChart } from "../map/view.js";
import { Thumbnail } from "../plan.js";
import { Empty, Loaded } from "../widgets.js";
import { Forecasts, Progress } from "./curves.js";
import { Score } from "./evolution.js";
import { Parallel } from "./parallel.js";

const PAGE = 20;

export const useProgress = (study, view) =>
  useLoad(pathOf(`/studies/${study.id}/progress`, evaluatedQueryOf(view)), following(study));

function Failures({ study, link }) {
  const [after, setAfter] = useState(0);
  const failures = useLoad(`/studies/${study.id}/failures?after=${after}&limit=${PAGE}`, { version: study.failed });
  const row = (design) => html`
    <tr>
      <td>
        ${design.outline && html`<${Thumbnail} ...${design} />`}
      </td>
      <th scope="row"><a href=${link(`designs/${design.key}`)}>${designName(design)}</a></th>
      <td>${design.reason}</td>
    </tr>
  `;
  return html`
    <${Loaded} from=${failures}>
      ${({ designs, next }) => html`
        <table class="failures"><tbody>${designs.map(row)}</tbody></table>
        <div class="actions">
          ${after > 0 && html`<button onClick=${() => setAfter(after - PAGE)}>Earlier</button>`}
          ${next && html`<button onClick=${() => setAfter(after + PAGE)}>Later</button>`}
        </div>
      `}
    <//>
  `;
}

function Analysed({ study, chart, view, link }) {
  const progress = useProgress(study, view);
  const forecasts = useLoad(`/studies/${study.id}/forecasts`, following(study));
  return html`
    <div class="stack">
      ${study.problem === "evolve" && chart.elites > 0 && html`<${Score} study=${study} link=${link} />`}
      <section class="card">
        <h2>Progress</h2>
        <${Loaded} from=${progress}>
          ${({ points }) => html`<${Progress} points=${points} chart=${chart} />`}
        <//>
      </section>
      ${chart.elites > 1 && html`<${Parallel} chart=${chart} view=${view} link=${link} />`}
      <section class="card">
        <h2>
          Predicted against true
          <span class="quiet">the nearer the diagonal, the better the model</span>
        </h2>
        <${Loaded} from=${forecasts}>
          ${({ forecasts }) =>
            forecasts.length
              ? html`<${Forecasts} forecasts=${forecasts} quantities=${chart.quantities} />`
              : html`
                  <p class="quiet">
                    No model has predicted a design yet. The first designs are chosen without one, and some strategies
                    use none.
                  </p>
                `}
        <//>
      </section>
      <section class="card">
        <h2>
          Failed designs
          <span class="quiet">${count(study.failed)} of ${count(study.samples)}</span>
        </h2>
        ${
          study.failed
            ? html`<${Failures} study=${study} link=${link} />`
            : html`<p class="quiet">Every design could be evaluated.</p>`
        }
      </section>
    </div>
  `;
}

export function Analysis(context) {
  const loaded = useChart(context.study, context.view);
  if (!context.study.samples)
    return html`<${Empty} title="Nothing to analyse yet"><p>The curves begin with the first results.</p><//>`;
  return html`
    <${Loaded} from=${loaded}>
      ${(chart) => html`<${Analysed} chart=${chart} ...${context} />`}
    <//>
  `;
}
