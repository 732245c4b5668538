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
  const figure = (design) => html`
    <figure key=${design.key}>
      <figcaption>${designName(design)}</figcaption>
      ${
        inMaze
          ? html`<${RobotPath} study=${study} sample=${design.sample} />`
          : html`<${FlowPicture} simulation=${design.simulation} subject=${designName(design)} />`
      }
    </figure>
  `;
  if (!pictured.length) return null;
  return html`
    <section class="card">
      <h2>
        ${inMaze ? "The paths" : "The wind"}
        ${pictured.length > MOST_PICTURES && html`<span class="quiet">of the first ${MOST_PICTURES}</span>`}
      </h2>
      <div class="pictures">${pictured.slice(0, MOST_PICTURES).map(figure)}</div>
    </section>
  `;
}

function Listed({ designs, study, plan, stars, link, reload }) {
  const { baseline, quantities } = stars;
  const starred = designs === stars.designs;
  const heading = (design) => html`<a href=${link(`designs/${design.key}`)}>${designName(design)}</a>`;
  function remove(design) {
    const label = `Remove ${designName(design)}`;
    return (
      design !== baseline &&
      html`<button class="link" aria-label=${label} onClick=${() => stars.toggle(design.key)}>Remove</button>`
    );
  }
  return html`
    <div class="heading">
      <h2>
        ${starred ? plural(designs.length, "starred design") : `${plural(designs.length, "design")} simulated again`}
      </h2>
      <div class="actions"><${DesignActions} study=${study} designs=${designs} reload=${reload} /></div>
    </div>
    ${
      study.shaped &&
      designs.some(({ source }) => source === "predicted") &&
      html`<p class="notice">Predictions are left out of the downloads until they have been evaluated.</p>`
    }
    <section class="card">
      <${Comparison} ...${{ study, designs, baseline, quantities, plan, heading }} footer=${starred && remove} />
    </section>
    <${Pictures} study=${study} designs=${[baseline, ...designs]} />
  `;
}

const None = ({ study, link }) =>
  study.origin
    ? html`<${Empty} title="No results yet"><p>The designs appear here as they are simulated again.</p><//>`
    : html`
        <${Empty} title="No starred designs yet">
          <p>
            Star the designs that you like. Here you can then compare them, ask for more like them, and download them.
          </p>
          <a class="button primary" href=${link("map")}>Go to the map</a>
        <//>
      `;

export function Shortlist(context) {
  const designs = context.stars.shortlist;
  return html`
    <${Loaded} from=${context.stars}>
      ${() => html`<${designs.length ? Listed : None} designs=${designs} ...${context} />`}
    <//>
  `;
}
