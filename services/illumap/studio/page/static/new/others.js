// The other ways to a study: a built-in problem, or an exported file.
import { call } from "../api.js";
import { aimOf, count } from "../format.js";
import { useLoad } from "../hooks.js";
import { html } from "../html.js";
import { go, studyLink } from "../route.js";
import { Ask, Field, Loaded } from "../widgets.js";

export const start = async (path, body) => go(studyLink((await call("POST", path, body)).id));

const BuiltIn = ({ name, budget, ...problem }) => html`
  <li>
    <div>
      <b>${name}</b>
      <small>${aimOf(problem)}</small>
    </div>
    <${Ask}
      label="Start"
      aria-label="Start ${name}"
      title="Start ${name}"
      run=${(fields) => start("/studies", { problem: name, budget: +fields.budget })}
    >
      <${Field}
        label="Evaluations"
        name="budget"
        type="number"
        min="1"
        required
        defaultValue=${budget}
        hint="By default ${count(budget)}."
      />
    <//>
  </li>
`;

export const Others = () => html`
  <section class="card">
    <div class="heading">
      <h2>Or try a built-in problem</h2>
      <${Ask}
        label="Import a study"
        title="Import a study"
        confirm="Import"
        run=${({ file }) => start("/studies/import", file)}
      >
        <${Field} label="An exported study" name="file" type="file" required />
      <//>
    </div>
    <${Loaded} from=${useLoad("/studies/problems")}>
      ${({ problems }) => html`
        <ul class="problems">
          ${problems.filter(({ name }) => name !== "wind").map((each) => html`<${BuiltIn} ...${each} />`)}
        </ul>
      `}
    <//>
  </section>
`;
