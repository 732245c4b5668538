// The list of studies, newest first.
import { getAll } from "./api.js";
import { aimOf, date, nameOf, sentence } from "./format.js";
import { useLoad, useTitle } from "./hooks.js";
import { html } from "./html.js";
import { studyLink } from "./route.js";
import { Status, Steering } from "./steering.js";
import { Empty, Loaded } from "./widgets.js";

const Entry = ({ study, onChange }) => html`
  <li class="card">
    <div>
      <h2><a href=${studyLink(study.id)}>${nameOf(study)}</a></h2>
      <p class="quiet">
        ${aimOf(study)}
        <br />
        ${date(study.created)}
      </p>
      ${study.reason && html`<p class="notice error">${sentence(study.reason)}</p>`}
    </div>
    <${Status} study=${study} />
    <${Steering} study=${study} onChange=${onChange} />
  </li>
`;

export function Studies() {
  const listed = useLoad("/studies/summaries", { load: (path) => getAll(path, "studies"), every: 2000 });
  useTitle("Studies");
  const start = html`<a class="button primary" href="#/new">Start a study</a>`;
  return html`
    <main>
      <${Loaded} from=${listed}>
        ${(studies) =>
          studies.length
            ? html`
                <div class="heading">
                  <h1>Studies</h1>
                  ${start}
                </div>
                <ul class="studies">
                  ${studies
                    .toReversed()
                    .map((each) => html`<${Entry} key=${each.id} study=${each} onChange=${listed.reload} />`)}
                </ul>
              `
            : html`
                <${Empty} title="No studies yet">
                  <p>
                    A study tries many designs and lays out the best of every kind on a map, for you to choose from.
                  </p>
                  ${start}
                <//>
              `}
      <//>
    </main>
  `;
}
