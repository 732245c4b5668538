// A new wind study: the form on the left, and on the right what the server makes of it.
import { useState } from "preact/hooks";
import { call, upload } from "../api.js";
import { count, duration, FIDELITIES, GOALS, number, percent, plural } from "../format.js";
import { useKept, useTask, useTitle } from "../hooks.js";
import { html } from "../html.js";
import { optionsOf } from "../map/controls.js";
import { plotOf, SitePlan, Thumbnail } from "../plan.js";
import { Action, Caveat, Field, Loading, Problem, Select, Warnings } from "../widgets.js";
import { DrawingFile, DropZone } from "./files.js";
import { Others, start } from "./others.js";
import { fitted, requestOf } from "./request.js";

const VARIATIONS = [
  ["0.05", "A little"],
  ["", "Some"],
  ["0.3", "Much"],
];
const SECTORS = "Each is one more run of every design. 1 takes the prevailing wind.";
const TYPING = 300; // milliseconds to wait for the next key

let files = 0;
const numbered = (file) => ({ id: ++files, file });

const summaryOf = ({ station, records, calm }) =>
  `${station}: ${count(records)} records, ${percent(calm / records)} calm.`;

function Weather({ weather, rose, field, onRemove }) {
  return html`
    <div class="file">
      <div class="heading">
        <h3 aria-busy=${rose.busy}>${weather.file.name}</h3>
        <button class="link" aria-label="Remove ${weather.file.name}" onClick=${onRemove}>Remove</button>
      </div>
      <${Problem} error=${rose.error} />
      ${rose.data && !rose.error && html`<p class="quiet">${summaryOf(rose.data)}</p>`}
      ${field("sectors", "Directions to simulate", 8, { hint: SECTORS })}
    </div>
  `;
}

function Aim({ preview, form, set }) {
  const options = optionsOf(
    preview.quantities.filter(({ name, parameter, minor }) => name === "area" || !(parameter || minor)),
  );
  const { name, goal } = form.objective ?? preview.objective;
  const [x, y] = form.features ?? preview.features.map((feature) => feature.name);
  return html`
    <${Select}
      label="Look for the"
      value=${goal}
      options=${Object.entries(GOALS)}
      onValue=${(goal) => set("objective")({ name, goal })}
    />
    <${Select} label="Value" value=${name} options=${options} onValue=${(name) => set("objective")({ name, goal })} />
    <${Select}
      label="Map it across by"
      value=${x}
      options=${options}
      onValue=${(to) => set("features")([to, to === y ? x : y])}
    />
    <${Select}
      label="Map it upwards by"
      value=${y}
      options=${options}
      onValue=${(to) => set("features")([to === x ? y : x, to])}
    />
  `;
}

function Preview({ preview: { plan, examples, area, estimate }, isSample }) {
  const { seconds, simulations, cores, each } = estimate;
  return html`
    <${SitePlan} plan=${plan} wide />
    ${isSample && html`<p class="notice">A sample site, until a drawing is the plot.</p>`}
    <div>
      <p class="quiet">Designs like these, of ${[...new Set(area)].map(number).join(" to ")} m²:</p>
      <div class="examples">
        ${examples.map((outline) => html`<${Thumbnail} outline=${outline} plot=${plotOf(plan)} />`)}
      </div>
    </div>
    <p class="estimate" role="status">
      <b>It takes ${duration(seconds)}</b>
      <small>
        ${plural(simulations, "simulation")} in ${plural(each.directions, "direction")} on ${plural(cores, "core")},
        with cells of ${number(each.cell_m)} m
      </small>
    </p>
    <${Warnings} texts=${each.warnings} />
  `;
}

export function NewStudy() {
  useTitle("New study");
  const [form, setForm] = useKept("form", {});
  const [drawings, setDrawings] = useKept("drawings", []);
  const [weather, setWeather] = useKept("weather", null);
  const [parts, setParts] = useState({});
  const set = (name) => (value) => setForm((last) => ({ ...last, [name]: value }));
  const onPart = (id, part) => setParts((last) => ({ ...last, [id]: part }));
  function add(dropped) {
    const isWeather = ({ file }) => /\.epw$/i.test(file.name);
    const added = dropped.map(numbered);
    setWeather((last) => added.findLast(isWeather) ?? last);
    setDrawings((last) => [...last, ...added.filter((each) => !isWeather(each))]);
  }

  const used = Object.values(parts).filter(Boolean);
  const { name, sectors = "", ...settings } = fitted(form, used);
  const rose = useTask(
    async () => weather && upload("/wind-roses", weather.file, { sectors }),
    `${weather?.id} ${sectors}`,
    weather ? TYPING : 0,
  );
  const unread = used.some(({ footprint }) => !footprint) || Boolean(weather && (rose.busy || rose.error));
  const unreadable = used.find(({ failed }) => failed)?.name ?? (rose.error && weather?.file.name);
  async function previewed() {
    if (unread) return preview.data;
    const request = requestOf(settings, used, weather && rose.data);
    return { request, ...(await call("POST", "/studies/preview", request)) };
  }
  const preview = useTask(previewed, JSON.stringify([settings, used, unread, weather && rose.data]), TYPING);
  const ready = preview.data && !preview.busy && !preview.error && !unread;
  const isSample = !preview.data?.request.simulation.site.plot;

  const field = (name, label, placeholder, input) => html`
    <${Field}
      label=${label}
      type="number"
      step="any"
      placeholder=${placeholder}
      value=${form[name] ?? ""}
      onValue=${set(name)}
      ...${input}
    />
  `;
  const defaultName = drawings[0]?.file.name.replace(/\.\w+$/, "") ?? "Sample site";
  const { area = [], estimate, plan, request } = preview.data ?? {};
  const begin = () => start("/studies", { ...request, name: name?.trim() || defaultName });
  const budget = estimate && estimate.simulations - plan.places.some(({ kind }) => kind === "baseline");
  return html`
    <main>
      <div class="heading">
        <h1>New wind study</h1>
        <button class="link" onClick=${() => location.reload()}>Clear the form</button>
      </div>
      <div class="new">
        <div class="stack">
          <section class="card">
            <h2>The site</h2>
            <p class="quiet">
              Give the plot. Add a footprint to search variations of it, the neighbours, and zones where people stay.
            </p>
            <${DropZone} onFiles=${add} />
            ${drawings.map(
              (each) => html`
                <${DrawingFile}
                  key=${each.id}
                  ...${each}
                  onPart=${onPart}
                  onRemove=${() => setDrawings(drawings.filter((other) => other !== each))}
                />
              `,
            )}
          </section>
          <section class="card">
            <h2>The wind</h2>
            <div class="fields">
              ${field("north", "North (°)", 0, { hint: "Clockwise from the top of the drawing." })}
              ${!weather && field("direction", "Wind from (°)", 180, { hint: "270 is west. Or drop a weather file." })}
            </div>
            ${
              weather &&
              html`<${Weather} weather=${weather} rose=${rose} field=${field} onRemove=${() => setWeather(null)} />`
            }
          </section>
          <section class="card">
            <h2>The search</h2>
            <div class="fields">
              ${field("name", "Name", defaultName, { type: "text", maxlength: 200 })}
              ${field("budget", "Designs to simulate", budget)} ${field("low", "Least floor area (m²)", area[0])}
              ${field("high", "Most floor area (m²)", area[1])}
              ${preview.data && html`<${Aim} preview=${preview.data} form=${settings} set=${set} />`}
              ${field("setback", "Setback from the boundary (m)", 0)}
              <${Select}
                label="Fidelity"
                value=${form.fidelity ?? "draft"}
                options=${Object.entries(FIDELITIES)}
                onValue=${set("fidelity")}
              />
              ${
                used.some(({ role }) => role === "footprint") &&
                html`
                  <${Select}
                    label="The footprint may change"
                    value=${form.variation ?? ""}
                    options=${VARIATIONS}
                    onValue=${set("variation")}
                  />
                `
              }
            </div>
          </section>
        </div>
        <aside class="card preview" aria-label="Preview">
          <div class="stack ${ready ? "" : "stale"}">
            ${
              preview.data
                ? html`<${Preview} preview=${preview.data} isSample=${isSample} />`
                : !preview.error && !unreadable && html`<${Loading} />`
            }
          </div>
          <${Problem} error=${preview.error} />
          ${unreadable && html`<p class="notice">To start, put ${unreadable} right or leave it out.</p>`}
          <${Action}
            class="primary"
            disabled=${!ready || (isSample && drawings.length > 0)}
            run=${begin}
          >
            Start the study
          <//>
          <${Caveat} text=${estimate?.caveat} />
        </aside>
        <${Others} />
      </div>
    </main>
  `;
}
