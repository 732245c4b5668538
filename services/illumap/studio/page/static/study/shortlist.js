// The starred designs, side by side with the baseline.
import { designName, plural } from "../format.js";
import { html } from "../html.js";
import { Empty, Loaded } from "../widgets.js";
import { DesignActions } from "./actions.js";
import { FlowPicture } from "./flow.js";
import { RobotPath } from "./robot.js";
import { Comparison } from "./values.js";

const MOST_PICTURES = 9; // each takes the server a second

/** The flow around each design, or its path. */
export function Pictures({ study, designs }) {
  const inMaze = study.problem === "maze";
  const pictured = designs.filter((design) => design && (inMaze ? design.source === "evaluated" : design.simulation));
  const figure = (design) =>
    html`<figure key=${design.key}>
      <figcaption>${designName(design)}</figcaption>
      ${inMaze
        ? html`<${RobotPath} study=${study} sample=${design.sample} />`
        : html`<${FlowPicture} simulation=${design.simulation} subject=${designName(design)} />`}
    </figure>`;
  if (!pictured.length) return null;
  return html`<section class="card">
    <h2>${inMaze ? "The paths" : "The wind"} ${pictured.length > MOST_PICTURES && html`<span class="quiet">of the first ${MOST_PICTURES}</span>`}</h2>
    <div class="pictures">${pictured.slice(0, MOST_PICTURES).map(figure)}</div>
  </section>`;
}

export function Shortlist({ study, plan, stars, link, reload }) {
  const heading = (design) => html`<a href=${link(`designs/${design.key}`)}>${designName(design)}</a>`;
  const remove = (design) =>
    design.source !== "baseline" &&
    html`<button class="link" aria-label="Remove ${designName(design)}" onClick=${() => stars.toggle(design.key)}>Remove</button>`;
  return html`<${Loaded} from=${stars}>
    ${({ designs, baseline, quantities }) =>
      designs.length
        ? html`<div class="heading">
              <h2>${plural(designs.length, "starred design")}</h2>
              <div class="actions"><${DesignActions} study=${study} designs=${designs} reload=${reload} /></div>
            </div>
            <div class="stack">
              <section class="card"><${Comparison} ...${{ study, designs, baseline, quantities, plan, heading }} footer=${remove} /></section>
              <${Pictures} study=${study} designs=${[baseline, ...designs]} />
            </div>`
        : html`<${Empty} title="No starred designs yet">
            <p>Star the designs that you like. Here you can then compare them, ask for more like them, and download them.</p>
            <a class="button primary" href=${link("map")}>Go to the map</a>
          <//>`}
  <//>`;
}
