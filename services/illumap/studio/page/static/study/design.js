// One design: its plan, values, flow or path, and parameters.
import { designName, number, sentence } from "../format.js";
import { useLoad } from "../hooks.js";
import { html } from "../html.js";
import { following } from "../map/view.js";
import { SitePlan } from "../plan.js";
import { Loaded, Problem } from "../widgets.js";
import { DesignActions } from "./actions.js";
import { NetworkButton } from "./evolution.js";
import { Flow } from "./flow.js";
import { RobotPath } from "./robot.js";
import { StarButton } from "./stars.js";
import { Comparison, Source } from "./values.js";

function Parameters({ study, settings }) {
  const parameters = useLoad(`/studies/${study.id}`).data?.definition.parameters ?? [];
  function entry({ name, low, high, log, choices }) {
    const share = !choices && (log ? d3.scaleLog : d3.scaleLinear)([low, high], [0, 1])(settings[name]);
    return html`
      <div title=${choices ? null : `From ${number(low)} to ${number(high)}`}>
        <dt>${name}</dt>
        <dd>
          ${number(settings[name])}${!choices && html`<span class="range" style=${{ "--share": share }} />`}
        </dd>
      </div>
    `;
  }
  return html`
    <section class="card">
      <h2>
        Parameters
        <span class="quiet">within their ranges</span>
      </h2>
      <dl class="parameters">${parameters.map(entry)}</dl>
    </section>
  `;
}

function Shown({ design, study, plan, stars, link, reload }) {
  const [name, evaluated] = [designName(design), design.source === "evaluated"];
  return html`
    <div class="heading">
      <h2>
        <a href=${link("map")}>Map</a>
        ${` / ${name}`}
        <${Source} study=${study} design=${design} />
      </h2>
      <div class="actions">
        ${(evaluated || design.source === "predicted") && html`<${StarButton} stars=${stars} design=${design} />`}
        <${DesignActions} study=${study} designs=${[design]} reload=${reload} />
        ${evaluated && study.problem === "evolve" && html`<${NetworkButton} study=${study} sample=${design.sample} />`}
      </div>
    </div>
    <${Problem} error=${design.reason && { message: `It could not be evaluated. ${sentence(design.reason)}` }} />
    ${
      design.source === "predicted" &&
      html`
        <p class="notice">The models expect these values. Nobody has evaluated this design, so they may be wrong.</p>
      `
    }
    <div class="design">
      <div class="stack">
        ${design.outline && plan && html`<section class="card"><${SitePlan} plan=${plan} design=${design} /></section>`}
        ${
          evaluated &&
          study.problem === "maze" &&
          html`
            <section class="card">
              <h2>The robot's path</h2>
              <${RobotPath} study=${study} sample=${design.sample} />
            </section>
          `
        }
        ${design.source !== "baseline" && html`<${Parameters} study=${study} settings=${design.parameters} />`}
      </div>
      <div class="stack">
        ${design.simulation && !design.reason && html`<${Flow} simulation=${design.simulation} subject=${name} />`}
        ${
          stars.data &&
          Object.keys(design.values).length > 0 &&
          html`
            <section class="card">
              <h2>Values</h2>
              <${Comparison}
                study=${study}
                designs=${[design]}
                baseline=${stars.baseline}
                quantities=${stars.quantities}
                plain
              />
            </section>
          `
        }
      </div>
    </div>
  `;
}

export function DesignPage({ designKey, ...context }) {
  const { study } = context;
  const loaded = useLoad(`/studies/${study.id}/designs/${designKey}`, following(study));
  return html`
    <${Loaded} from=${loaded}>
      ${(design) => html`<${Shown} design=${design} ...${context} />`}
    <//>
  `;
}
