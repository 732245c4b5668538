// The best network of an evolution, on rows that the search never saw.
import { download } from "../api.js";
import { count, fileOf, number } from "../format.js";
import { useLoad } from "../hooks.js";
import { html } from "../html.js";
import { following } from "../map/view.js";
import { Action, Loaded } from "../widgets.js";

const METRICS = { accuracy: "Accuracy", log_loss: "Log loss", rmse: "RMSE", mae: "MAE", r2: "R²" };

export const NetworkButton = ({ study, sample }) => html`
  <${Action}
    run=${() => download(`/studies/${study.id}/network.onnx?sample=${sample}`, fileOf(study, `-${sample}.onnx`))}
  >
    Download ONNX
  <//>
`;

export function Score({ study, link }) {
  const row = ({ network, baseline }, [metric, title]) =>
    network[metric] != null &&
    html`
      <tr>
        <th scope="row">${title}</th>
        <td>${number(network[metric])}</td>
        <td>${number(baseline[metric])}</td>
      </tr>
    `;
  return html`
    <section class="card score">
      <h2>The best network</h2>
      <${Loaded} from=${useLoad(`/studies/${study.id}/score`, following(study))}>
        ${(score) => html`
          <p class="quiet">
            <a href=${link(`designs/${score.sample}`)}>Design ${score.sample}</a>
            ${" "}predicts ${score.target} in ${" "}${count(score.rows)} test rows, which the search never saw.
          </p>
          <table class="values">
            <thead>
              <tr>
                <td />
                <th>The network</th>
                <th>${score.task === "classify" ? "The classes' shares" : "The mean"}</th>
              </tr>
            </thead>
            <tbody>${Object.entries(METRICS).map((metric) => row(score, metric))}</tbody>
          </table>
          <${NetworkButton} study=${study} sample=${score.sample} />
        `}
      <//>
    </section>
  `;
}
