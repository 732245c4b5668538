// The choices beside the map.
import { call, finished } from "../api.js";
import { count, GOALS, labelOf, plural, titleOf, unitOf } from "../format.js";
import { html } from "../html.js";
import { setView } from "../route.js";
import { Action, Choice, Select } from "../widgets.js";
import { limitOf, Ramp } from "./legend.js";

const BINS = [4, 6, 8, 12, 16, 24, 32, 48, 64];
const STEPS = 200;
const DEFAULT_LIMIT = { limit: null, side: null };

export const optionsOf = (quantities) =>
  quantities.map((each) => [each.name, titleOf(each), each.parameter ? "Parameters" : "Values"]);

function Threshold({ chart, view, colouring, onSlide }) {
  const { axis, share, invert, threshold, goal, values, passes } = colouring;
  const valueAt = (event) => {
    const step = +event.target.value;
    return axis.domain[step / STEPS] ?? +invert(step / STEPS).toPrecision(6);
  };
  const evaluated = values.filter((_, i) => chart.designs[i].source === "evaluated");
  const text = threshold === null ? "none" : limitOf(colouring);
  return html`
    <label>
      Threshold
      <span class="quiet">${text}</span>
      <input
        type="range"
        max=${STEPS}
        value=${STEPS * (threshold === null ? goal === "min" : share(threshold))}
        aria-valuetext=${text}
        onInput=${(event) => onSlide(valueAt(event))}
        onChange=${(event) => (setView({ limit: valueAt(event) }), onSlide(null))}
      />
    </label>
    <${Choice}
      label="Side"
      value=${goal}
      options=${[
        ["min", "At most"],
        ["max", "At least"],
      ]}
      onValue=${(side) => setView({ side })}
    />
    ${
      threshold !== null &&
      html`
        <p class="quiet" role="status">
          ${count(evaluated.filter(passes).length)} of ${plural(evaluated.length, "evaluated design")} meet it.${" "}
          ${view.limit && html`<button class="link" onClick=${() => setView(DEFAULT_LIMIT)}>Reset</button>`}
        </p>
      `
    }
  `;
}

function Predictions({ study, chart, view, stale }) {
  const maps = `/studies/${study.id}/maps`;
  async function predict() {
    const made = await finished(await call("POST", maps, { bins: view.bins }), maps);
    setView({ map: made.id, known: made.samples });
  }
  if (!study.predictable && !view.map) return null;
  if (view.x || view.by || view.goal)
    return html`<p class="quiet">Predictions need the study's own axes and ranking.</p>`;
  if (!view.map) return html`<${Action} run=${predict}>Predict the empty cells<//>`;
  return html`
    <div class="actions">
      <button onClick=${() => setView({ map: null, known: null })}>Hide predictions</button>
      ${study.samples > view.known && html`<${Action} run=${predict}>Predict again<//>`}
    </div>
    ${
      !stale &&
      chart.designs.every(({ source }) => source !== "predicted") &&
      html`<p class="quiet" role="status">The models have no design for these empty cells.</p>`
    }
  `;
}

export function Controls({ study, chart, view, stale, colouring, onSlide }) {
  const options = optionsOf(chart.quantities);
  const names = chart.features.map(({ name }) => name);
  const [x, y = ""] = names.length > 2 ? ["", ""] : names;
  const remap = (changes) => setView({ ...changes, map: null, known: null });
  const own = study.features.map(({ name }) => name).join();
  function axes(...chosen) {
    const isOwn = !chosen[0] || chosen.filter(Boolean).join() === own;
    remap(isOwn ? { x: null, y: null } : { x: chosen[0], y: chosen[1] });
  }
  function rank(by, goal) {
    const isOwn = by === study.objective.name && goal === study.objective.goal;
    remap({ by: isOwn ? null : by, goal: isOwn ? null : goal, colour: null, ...DEFAULT_LIMIT });
  }
  const { name, goal } = chart.objective;
  const pairs = study.features.length > 2 ? [["", "All pairs of features"]] : [];
  const second = (first) => (x ? (first === y ? x : y) : names.find((each) => each !== first));
  return html`
    <aside class="controls" aria-label="View">
      <section>
        <${Select}
          label="Colour"
          value=${colouring.quantity.name}
          options=${options}
          title=${labelOf(colouring.quantity)}
          onValue=${(colour) => setView({ colour, ...DEFAULT_LIMIT })}
        />
        <div>
          <${Ramp} colouring=${colouring} />
          <p class="quiet">${unitOf(colouring.quantity)}</p>
        </div>
        <${Threshold} chart=${chart} view=${view} colouring=${colouring} onSlide=${onSlide} />
      </section>
      <section>
        <${Select}
          label="Across"
          value=${x}
          options=${[...pairs, ...options]}
          onValue=${(to) => axes(to, second(to))}
        />
        ${
          x &&
          html`
            <${Select}
              label="Up"
              value=${y}
              options=${[["", "Nothing"], ...options.filter(([each]) => y || each !== x)]}
              onValue=${(to) => axes(to === x ? y : x, to)}
            />
          `
        }
        <${Select}
          label="Cells along each axis"
          value=${view.bins ?? ""}
          onValue=${(bins) => remap({ bins })}
          options=${[["", "As in the study"], ...BINS.filter((n) => n ** names.length <= 1e5).map((n) => [n, n])]}
        />
      </section>
      <section>
        <${Select}
          label="Each cell keeps the best by"
          value=${name}
          options=${options}
          onValue=${(by) => rank(by, goal)}
        />
        <${Choice} label="Ranking" value=${goal} options=${Object.entries(GOALS)} onValue=${(to) => rank(name, to)} />
        <${Predictions} study=${study} chart=${chart} view=${view} stale=${stale} />
      </section>
    </aside>
  `;
}
