// What can be done with some designs: evaluate them, run them again, search near them, or take them to CAD.
import { useState } from "preact/hooks";
import { call, download, get, pathOf } from "../api.js";
import { duration, FIDELITIES, fileOf, plural } from "../format.js";
import { useTask } from "../hooks.js";
import { html } from "../html.js";
import { go, studyLink } from "../route.js";
import { carryOn, extend, heldBack, isActive, MoreField, Resuming } from "../steering.js";
import { Action, Ask, Field, Problem, Select } from "../widgets.js";

export const DRAWINGS = { dxf: "DXF", geojson: "GeoJSON", svg: "SVG" };

const listed = (samples) => `${samples.length > 1 ? "designs" : "design"} ${samples.join(", ")}`;

export const Focus = ({ study, reload }) =>
  study.focus.length > 0 &&
  html`
    <p class="notice">
      The search ${isActive(study) ? "stays" : "would stay"} near ${listed(study.focus)}.${" "}
      <${Action} class="link" run=${() => call("PATCH", `/studies/${study.id}`, { focus: [] }).then(reload)}>
        Search everywhere again
      <//>
    </p>
  `;

/** Of running so many designs again. They share a grid, so any shape on the plot stands for them. */
function Effort({ study, count, fidelity, directions }) {
  async function seconds() {
    const { simulation, designs } = (await get(`/studies/${study.id}`)).definition;
    const shape = designs.footprint ?? simulation.site.baseline ?? simulation.site.plot;
    const each = await call("POST", "/simulations/estimate", { ...simulation, fidelity, shape });
    return each.seconds * (count + Boolean(simulation.site.baseline)) * (directions / each.directions || 1);
  }
  const { data, error, busy } = useTask(seconds, `${fidelity} ${directions}`);
  if (error) return html`<${Problem} error=${error} />`;
  return html`<p role="status">${busy ? "Estimating the time…" : `It takes ${duration(data)} on one core.`}</p>`;
}

function Refine({ study, samples }) {
  async function refine() {
    const made = await call("POST", `/studies/${study.id}/refine`, {
      samples,
      fidelity,
      directions: directions || null,
    });
    go(studyLink(made.id, "shortlist"));
  }
  const names = Object.keys(FIDELITIES);
  const finer = names[names.indexOf(study.fidelity) + 1] ?? study.fidelity;
  const [fidelity, setFidelity] = useState(finer);
  const [directions, setDirections] = useState("");
  return html`
    <${Ask}
      label="Simulate more finely"
      title="Simulate ${plural(samples.length, "design")} again"
      confirm="Start"
      run=${refine}
    >
      <p>This makes a new study, with the baseline and the first results beside the new ones.</p>
      <${Select} label="Fidelity" value=${fidelity} options=${Object.entries(FIDELITIES)} onValue=${setFidelity} />
      <${Field}
        label="Wind directions, evenly spaced"
        value=${directions}
        onValue=${setDirections}
        type="number"
        min="1"
        placeholder="As in this study"
      />
      <${Effort} study=${study} count=${samples.length} fidelity=${fidelity} directions=${directions} />
    <//>
  `;
}

function Evaluate({ study, wishes, among, reload }) {
  async function evaluate() {
    await call("POST", `/studies/${study.id}/trials`, { designs: wishes });
    await carryOn(study).then(reload);
  }
  const label = among.length > 1 ? `Evaluate ${plural(wishes.length, "prediction")} for real` : "Evaluate for real";
  if (heldBack(study) <= 0) return html`<${Action} class="primary" run=${evaluate}>${label}<//>`;
  return html`
    <${Ask} class="primary" label=${label} title=${label} confirm="Resume and evaluate" run=${evaluate}>
      <${Resuming} study=${study} />
    <//>
  `;
}

export function DesignActions({ study, designs, reload }) {
  const path = `/studies/${study.id}`;
  const samples = designs.filter(({ source }) => source === "evaluated").map(({ sample }) => sample);
  const wishes = designs
    .filter(({ source, pending }) => source === "predicted" && !pending)
    .map(({ parameters }) => parameters);
  function drawing([suffix, format]) {
    const file = pathOf(`${path}/designs.${suffix}`, { samples: samples.join() });
    const name = fileOf(study, `-${samples.length > 1 ? "shortlist" : samples[0]}.${suffix}`);
    return html`<${Action} run=${() => download(file, name)}>Download ${format}<//>`;
  }
  return html`
    ${wishes.length > 0 && html`<${Evaluate} study=${study} wishes=${wishes} among=${designs} reload=${reload} />`}
    ${
      samples.length > 0 &&
      html`
        <${Ask}
          label="More like ${designs.length > 1 ? "these" : "this"}"
          title="Search near ${plural(samples.length, "design")}"
          confirm="Search"
          run=${({ more }) => extend(study, more, { focus: samples }).then(reload)}
        >
          <${MoreField} study=${study} share=${0.2} />
        <//>
      `
    }
    ${study.fidelity && samples.length > 0 && html`<${Refine} study=${study} samples=${samples} />`}
    ${study.shaped && samples.length > 0 && Object.entries(DRAWINGS).map(drawing)}
  `;
}
