// A simulation's pictures.
import { useState } from "preact/hooks";
import { pathOf, picture } from "../api.js";
import { number, percent } from "../format.js";
import { useLoad } from "../hooks.js";
import { html } from "../html.js";
import { Choice, Loaded, Select, Warnings } from "../widgets.js";

const PICTURES = {
  "flow.png": "Speed",
  "difference.png": "Change from the baseline",
  "flow.gif": "Animation",
  "vorticity.png": "Eddies",
  "modes.png": "Oscillations",
};

export function FlowPicture({ simulation, name = "flow.png", direction, subject }) {
  const { data, error, stale } = useLoad(pathOf(`/simulations/${simulation}/${name}`, { direction, close: true }), {
    load: picture,
  });
  if ([404, 410].includes(error?.status))
    return html`<p class="empty">This simulation's pictures are not kept here.</p>`;
  return html`
    <${Loaded} from=${{ data: !stale && !error && data, error }} waiting="Drawing the flow…">
      ${(source) => html`<img class="flow" src=${source} alt="${PICTURES[name]}: the wind around ${subject}" />`}
    <//>
  `;
}

export function Flow({ simulation, subject }) {
  const { files = [], result } = useLoad(`/simulations/${simulation}`).data ?? {};
  const [name, setName] = useState("flow.png");
  const [direction, setDirection] = useState("");
  const winds = (result?.directions ?? []).map((each) => [
    each.direction,
    `From ${number(each.direction)}° (${percent(each.weight)})`,
  ]);
  const pictures = Object.entries(PICTURES).filter(([file]) => files.includes(file));
  return html`
    <section class="card">
      <div class="heading">
        <h2>The wind</h2>
        ${
          winds.length > 1 &&
          html`
            <${Select}
              aria-label="Wind direction"
              value=${direction}
              options=${[["", "The worst direction"], ...winds]}
              onValue=${setDirection}
            />
          `
        }
        ${
          pictures.length > 1 &&
          html`<${Choice} label="Picture" value=${name} options=${pictures} onValue=${setName} />`
        }
      </div>
      <${FlowPicture} simulation=${simulation} name=${name} direction=${direction} subject=${subject} />
      <${Warnings} texts=${result?.warnings} />
    </section>
  `;
}
