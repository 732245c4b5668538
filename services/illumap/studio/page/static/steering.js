// A study's progress, and the buttons that steer it.
import { call } from "./api.js";
import { count, duration, nameOf, plural, sentence } from "./format.js";
import { html } from "./html.js";
import { Action, Ask, Field } from "./widgets.js";

export const isActive = (study) => ["queued", "running"].includes(study.state);
const isRunning = (study) => isActive(study) && !study.paused;

export function Status({ study }) {
  const state = isActive(study) && study.paused ? "paused" : study.state;
  const unknown = study.external ? "waiting for results" : "estimating the time left";
  const left = study.seconds_left === null ? unknown : `${duration(study.seconds_left)} left`;
  return html`
    <div class="status">
      <p>
        <span class="badge ${state}">${sentence(state)}</span>
        <span>${count(study.evaluations)} of ${count(study.budget)} evaluated</span>
        ${isRunning(study) && html`<span class="quiet">${left}</span>`}
      </p>
      <progress value=${study.evaluations} max=${study.budget} aria-label="Budget spent" />
    </div>
  `;
}

/** How much of its budget a study that stands still would go on to spend. */
export const heldBack = (study) => (study.state === "done" || isRunning(study) ? 0 : study.budget - study.evaluations);

export const Resuming = ({ study }) =>
  heldBack(study) > 0 &&
  html`<p class="notice">This resumes the study, which has ${plural(heldBack(study), "evaluation")} left to run.</p>`;

export const MoreField = ({ study, share }) => html`
  <${Resuming} study=${study} />
  <${Field}
    label="More evaluations"
    name="more"
    type="number"
    min="1"
    required
    defaultValue=${Math.ceil(study.budget * share)}
    hint="On top of the budget of ${count(study.budget)}."
  />
`;

/** New work is of no use to a study that stands still. */
export const carryOn = (study) => call("POST", `/studies/${study.id}/resume`);

export async function extend(study, more, changes = {}) {
  await call("PATCH", `/studies/${study.id}`, { budget: study.budget + Number(more), ...changes });
  await carryOn(study);
}

export function Steering({ study, onChange, onDeleted = onChange }) {
  const path = `/studies/${study.id}`;
  const post = (action) => () => call("POST", `${path}/${action}`).then(onChange);
  const running = isRunning(study);
  return html`
    <div class="actions">
      ${
        study.state !== "done" &&
        html`<${Action} run=${post(running ? "pause" : "resume")}>${running ? "Pause" : "Resume"}<//>`
      }
      <${Ask} label="Extend" title="Extend the study" run=${({ more }) => extend(study, more).then(onChange)}>
        <${MoreField} study=${study} share=${0.5} />
      <//>
      ${
        isActive(study)
          ? html`
              <${Ask} key="cancel" label="Cancel" title="Cancel the study?" confirm="Cancel it" run=${post("cancel")}>
                <p>It keeps what it has found, and can be resumed.</p>
              <//>
            `
          : html`
              <${Ask}
                key="delete"
                label="Delete"
                title="Delete the study?"
                run=${() => call("DELETE", path).then(onDeleted)}
              >
                <p>“${nameOf(study)}” goes for good, with its designs and stars.</p>
              <//>
            `
      }
    </div>
  `;
}
