// The map with its controls, and the design under the pointer.
import { useMemo, useState } from "preact/hooks";
import { designName } from "../format.js";
import { useEvent } from "../hooks.js";
import { html } from "../html.js";
import { SitePlan } from "../plan.js";
import { go, setView } from "../route.js";
import { isActive } from "../steering.js";
import { StarButton } from "../study/stars.js";
import { Source, Values } from "../study/values.js";
import { Empty, Loaded } from "../widgets.js";
import { Controls } from "./controls.js";
import { StudyMap } from "./map.js";
import { colouringOf, ranked, useChart } from "./view.js";

const AROUND_THE_MAP = 345; // pixels of the window's height

// On an upright tablet, the chosen design needs room below the map.
const room = () => Math.max(Math.min(innerHeight - AROUND_THE_MAP, 0.6 * innerWidth), 380);

function Inspector({ study, chart, design, colouring, plan, stars, link }) {
  if (!design) return null;
  const shown = new Map([chart.objective, ...chart.features, colouring.quantity].map((each) => [each.name, each]));
  return html`
    <aside class="inspector" aria-label="Chosen design">
      ${plan && html`<${SitePlan} plan=${plan} design=${design} />`}
      <div aria-live="polite">
        <h2>
          ${designName(design)}
          <${Source} study=${study} design=${design} />
        </h2>
        <${Values} design=${design} quantities=${[...shown.values()]} baseline=${chart.baseline} />
      </div>
      <div class="actions">
        <${StarButton} stars=${stars} design=${design} />
        <a class="button primary" href=${link(`designs/${design.key}`)}>Open</a>
      </div>
      <p class="quiet keys">
        On the map:
        <kbd>arrows</kbd>
        move,
        <kbd>S</kbd>
        stars,
        <kbd>Enter</kbd>
        opens.
      </p>
    </aside>
  `;
}

function Exploring({ chart, stale, ...context }) {
  const { study, view, plan, stars, link } = context;
  const [sliding, setSliding] = useState(null);
  const [hovered, setHovered] = useState();
  const [chosen, setChosen] = useState(history.state?.picked);
  const [height, setHeight] = useState(room);
  useEvent("resize", () => setHeight(room()));
  const limit = sliding ?? view.limit;
  const colouring = useMemo(() => colouringOf(chart, { ...view, limit }), [chart, view, limit]);
  const keyed = (wanted) => chart.designs.find(({ key }) => key === wanted);
  const best = useMemo(() => ranked(chart)[0], [chart]);
  const picked = (keyed(chosen) ?? best)?.key;
  function open(key) {
    history.replaceState({ picked: key }, ""); // for the way back
    go(link(`designs/${key}`));
  }
  const map = useMemo(
    () => html`
      <${StudyMap}
        study=${study}
        chart=${chart}
        colouring=${colouring}
        plan=${plan}
        stars=${stars}
        picked=${picked}
        tallest=${height}
        onHover=${setHovered}
        onOpen=${open}
        onStar=${stars.toggle}
        onPick=${(key) => (setChosen(key), setHovered())}
        onEnlarge=${([x, y]) => setView({ x: x.name, y: y.name, map: null })}
      />
    `,
    [chart, colouring, plan, stars, picked, height],
  );
  return html`
    <div class="explorer">
      <${Controls} ...${{ study, chart, view, stale, colouring }} onSlide=${setSliding} />
      <div class="card">${map}</div>
      <${Inspector} ...${context} chart=${chart} design=${keyed(hovered) ?? keyed(picked)} colouring=${colouring} />
    </div>
  `;
}

function Waiting({ study, plan }) {
  const coming = study.external ? "This study takes its results from outside, by ask and tell. " : "";
  const unusable = "Every design so far has failed or lies outside the constraints. Analysis has the reasons.";
  const none = isActive(study)
    ? `${coming}The map fills in here as results arrive.`
    : "It ended before its first result.";
  const why = study.samples ? unusable : none;
  return html`
    <${Empty} title=${isActive(study) && !study.samples ? "Waiting for the first design" : "Nothing on the map"}>
      <p>${why}</p>
      ${plan && html`<${SitePlan} plan=${plan} wide />`}
    <//>
  `;
}

export function Explorer(context) {
  const { study, view, link } = context;
  const loaded = useChart(study, view);
  const remapped = view.x || view.by || view.map || view.bins;
  return html`
    <div class=${loaded.stale && loaded.data ? "stale" : ""}>
      ${
        (loaded.error || loaded.data?.designs.length === 0) &&
        remapped &&
        html`<p><a href=${link("map", {})}>Back to the study's own view</a></p>`
      }
      <${Loaded} from=${loaded} waiting="Drawing the map…">
        ${(chart) => html`
          <${chart.designs.length ? Exploring : Waiting} chart=${chart} stale=${loaded.stale} ...${context} />
        `}
      <//>
    </div>
  `;
}
