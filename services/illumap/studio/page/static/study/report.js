// The report as it will be sent, and its way into one HTML file.
import { useMemo, useRef } from "preact/hooks";
import { dataUrl, save } from "../api.js";
import { aimOf, count, date, evaluatedIn, fileOf, nameOf, number, termOf, valueOf } from "../format.js";
import { html } from "../html.js";
import { limitOf } from "../map/legend.js";
import { StudyMap } from "../map/map.js";
import { colouringOf, ranked, useChart } from "../map/view.js";
import { SitePlan } from "../plan.js";
import { Action, Caveat, Empty, Loaded } from "../widgets.js";
import { useProgress } from "./analysis.js";
import { Progress } from "./curves.js";
import { Pictures } from "./shortlist.js";
import { Comparison } from "./values.js";

const BEST = 3; // designs to show where none is starred
const COLUMNS = 4; // that fit a page beside the baseline
const POLICY = "default-src 'none'; style-src 'unsafe-inline' data:; img-src data:; font-src data:";

/** A style sheet with the files that it names inside it. */
async function inlined(href) {
  let style = await (await fetch(href)).text();
  for (const [, name] of [...style.matchAll(/url\("(.+?)"\)/g)]) {
    style = style.replace(name, await dataUrl(await (await fetch(new URL(name, href))).blob()));
  }
  return style;
}

/** The browser writes out the title and the report, so what is text in them stays text. */
async function fileFrom(report, title) {
  while (report.querySelector("[aria-busy=true]")) await new Promise((resolve) => setTimeout(resolve, 200));
  const styles = await Promise.all(
    [...document.querySelectorAll("link[rel=stylesheet]")].map(({ href }) => inlined(href)),
  );
  const parts = [
    `<!doctype html><html lang="en" data-theme="light"><meta charset="utf-8">`,
    `<meta name="viewport" content="width=device-width, initial-scale=1">`,
    `<meta http-equiv="Content-Security-Policy" content="${POLICY}">`,
    Object.assign(document.createElement("title"), { textContent: title }).outerHTML,
    ...styles.map((style) => `<style>${style}</style>`),
    report.outerHTML,
  ];
  return new Blob(parts, { type: "text/html" });
}

function Figures({ study, chart, colouring, evaluated }) {
  const { objective, baseline } = chart;
  const base = baseline?.values[objective.name];
  const within = evaluated.filter((design) => colouring.passes(valueOf(design, colouring.quantity.name)));
  const figures = [
    [count(study.samples - study.failed), `designs ${evaluatedIn(study).toLowerCase()}`],
    [count(chart.elites), "of them are the best of their kind, and on the map"],
    [
      number(valueOf(evaluated[0], objective.name)),
      `the best ${termOf(objective)}${base == null ? "" : `; the baseline has ${number(base)}`}`,
    ],
    colouring.threshold !== null && [
      count(within.length),
      `on the map with ${termOf(colouring.quantity)} ${limitOf(colouring)}`,
    ],
  ];
  return html`
    <dl class="figures">
      ${figures.filter(Boolean).map(
        ([figure, text]) => html`
          <div>
            <dt>${figure}</dt>
            <dd>${text}</dd>
          </div>
        `,
      )}
    </dl>
  `;
}

function Sheet({ study, chart, view, plan, stars }) {
  const [ref, progress] = [useRef(), useProgress(study, view)];
  const colouring = useMemo(() => colouringOf(chart, view), [chart, view]);
  const { baseline } = chart;
  const quantities = chart.quantities.filter(({ minor }) => !minor);
  const evaluated = ranked(chart);
  const designs = stars.shortlist.length ? stars.shortlist : evaluated.slice(0, BEST);
  const tables = d3.range(0, designs.length, COLUMNS).map((start) => designs.slice(start, start + COLUMNS));
  const send = async () => save(await fileFrom(ref.current, nameOf(study)), fileOf(study, "-report.html"));
  return html`
    <div class="heading sheet">
      <p class="quiet">
        The report has the map as you set it, and your starred designs. It is one file, which opens without illumap.
      </p>
      <${Action} class="primary" run=${send}>Download the report<//>
    </div>
    <article class="report sheet" ref=${ref}>
      <div class="opening">
        <div>
          <p class="quiet">Design study · ${date(Date.now() / 1000)}</p>
          <h1>${nameOf(study)}</h1>
          <p>
            ${aimOf(chart)}.${study.fidelity && ` The wind was simulated at ${study.fidelity} fidelity.`}
            ${study.state !== "done" && " The study is unfinished."}
          </p>
          <${Figures} study=${study} chart=${chart} colouring=${colouring} evaluated=${evaluated} />
        </div>
        <${SitePlan} plan=${plan} wide />
      </div>
      <${Caveat} text=${study.caveat} />
      <section>
        <h2>
          The map
          <span class="quiet">each cell has the best design of its kind</span>
        </h2>
        <${StudyMap}
          study=${study}
          chart=${chart}
          colouring=${colouring}
          plan=${plan}
          stars=${stars}
          tallest=${660}
          withRamp
        />
      </section>
      <section>
        <h2>${stars.shortlist.length ? "The shortlist" : "The best designs"}</h2>
        ${tables.map((designs) => html`<${Comparison} ...${{ study, designs, baseline, quantities, plan }} />`)}
      </section>
      <${Pictures} study=${study} designs=${[baseline, ...designs]} />
      <${Loaded} from=${progress}>
        ${({ points }) =>
          points.length > 1 &&
          html`
            <section>
              <h2>How the search went</h2>
              <${Progress} points=${points} chart=${chart} plain />
            </section>
          `}
      <//>
      <p class="quiet">Made with illumap from the study ${study.id}, begun on ${date(study.created)}.</p>
    </article>
  `;
}

export function Report(context) {
  const { data, error } = useChart(context.study, context.view);
  return html`
    <${Loaded} from=${{ data: context.plan && context.stars.data && data, error }}>
      ${(chart) =>
        chart.elites
          ? html`<${Sheet} chart=${chart} ...${context} />`
          : html`<${Empty} title="Nothing to report yet"><p>A report needs a design on the map.</p><//>`}
    <//>
  `;
}
