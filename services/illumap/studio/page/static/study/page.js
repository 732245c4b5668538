// A study: its heading, its tabs, and what they all need.
import { download, pathOf } from "../api.js";
import { aimOf, fileOf, nameOf, sentence } from "../format.js";
import { useLoad, useTitle } from "../hooks.js";
import { html } from "../html.js";
import { Explorer } from "../map/explorer.js";
import { evaluatedQueryOf, queryOf } from "../map/view.js";
import { go, studyLink } from "../route.js";
import { Status, Steering } from "../steering.js";
import { Action, Caveat, Empty, Loading, Problem } from "../widgets.js";
import { DRAWINGS, Focus } from "./actions.js";
import { Analysis } from "./analysis.js";
import { DesignPage } from "./design.js";
import { Report } from "./report.js";
import { Shortlist } from "./shortlist.js";
import { useStars } from "./stars.js";

const TABS = { map: Explorer, shortlist: Shortlist, analysis: Analysis, report: Report };

function Downloads({ study, view }) {
  const evaluated = evaluatedQueryOf(view);
  const drawings = study.shaped ? Object.entries(DRAWINGS) : [];
  const files = [
    ...drawings.map(([suffix, name]) => [`designs.${suffix}`, `The map's designs as ${name}`, evaluated]),
    ["designs.csv", "The map's designs as CSV", queryOf(view)],
    ["map.png", "The map as PNG", queryOf(view)],
    ["explorer.zip", "For Design Explorer", evaluated],
    ["samples.csv", "Every sample as CSV"],
    ["export", "The whole study, to import elsewhere", {}, "study.jsonl.gz"],
  ];
  const item = ([path, text, query, name = path]) => html`
    <li>
      <${Action}
        class="link"
        run=${() => download(pathOf(`/studies/${study.id}/${path}`, query), fileOf(study, `-${name}`))}
      >
        ${text}
      <//>
    </li>
  `;
  return html`
    <details class="dropdown">
      <summary>Download</summary>
      <ul>
        ${files.map(item)}
      </ul>
    </details>
  `;
}

function Opened({ study, error, reload, page, design, view }) {
  const plan = useLoad(`/studies/${study.id}/plan`).data;
  const stars = useStars(study);
  const link = (to, other = view) => studyLink(study.id, to, other);
  const Page = page === "designs" ? DesignPage : Object.hasOwn(TABS, page) ? TABS[page] : Explorer;
  const tab = ([name, Tab]) => html`
    <a href=${link(name)} aria-current=${Tab === Page ? "page" : null}>
      ${sentence(name)}${
        Tab === Shortlist && stars.designs?.length > 0 && html`<span class="badge">${stars.designs.length}</span>`
      }
    </a>
  `;
  return html`
    <main class="study">
      <div class="heading">
        <div>
          <h1>${nameOf(study)}</h1>
          <p class="quiet">
            ${aimOf(study)}${study.fidelity && ` · ${study.fidelity} fidelity`}
            ${
              study.origin &&
              html`
                ${" · "}
                <a href=${studyLink(study.origin)}>from an earlier study</a>
              `
            }
          </p>
        </div>
        <${Status} study=${study} />
        <${Steering} study=${study} onChange=${reload} onDeleted=${() => go("#/")} />
      </div>
      <div class="tabs">
        <nav aria-label="Study">${Object.entries(TABS).map(tab)}</nav>
        <${Downloads} study=${study} view=${view} />
      </div>
      <${Problem} error=${error ?? (study.reason && { message: study.reason })} />
      <${Focus} study=${study} reload=${reload} />
      <${Page} key=${design} ...${{ study, view, plan, stars, link, reload }} designKey=${design} />
    </main>
    ${study.caveat && html`<footer><${Caveat} text=${study.caveat} /></footer>`}
  `;
}

export function Study({ id, ...route }) {
  const { data: study, error, reload } = useLoad(`/studies/${id}/summary`, { every: 1000 });
  useTitle(study ? nameOf(study) : "Study");
  if (error?.status === 404) {
    return html`
      <main>
        <${Empty} title="There is no such study">
          <p>It may have been deleted.</p>
          <a href="#/">All studies</a>
        <//>
      </main>
    `;
  }
  if (!study)
    return html`
      <main>
        ${error ? html`<${Problem} error=${error} />` : html`<${Loading} />`}
      </main>
    `;
  return html`<${Opened} study=${study} error=${error} reload=${reload} ...${route} />`;
}
