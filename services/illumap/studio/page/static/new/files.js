// The dropped drawings. Each layer of each is a part, which the user gives a role on the site.
import { useEffect, useState } from "preact/hooks";
import { upload } from "../api.js";
import { number, plural } from "../format.js";
import { useEvent, useKept, useTask } from "../hooks.js";
import { html } from "../html.js";
import { Thumbnail } from "../plan.js";
import { Field, Problem, Select, Warnings } from "../widgets.js";

const ROLES = [
  ["", "Not used"],
  ["plot", "Plot"],
  ["footprint", "Footprint to vary"],
  ["baseline", "Baseline, only to compare"],
  ["neighbours", "Neighbours"],
  ["zones", "Zone to watch"],
];
// The first that fits a name is offered.
const HINTS = {
  neighbours: /neighb|context|surround/i,
  zones: /zone|street|terrace|entrance|garden|playground/i,
  footprint: /footprint|exi?st|building|scheme/i,
  baseline: /baseline/i,
  plot: /plot|site|parcel|boundary/i,
};
const UNITS = ["mm", "cm", "m", "km", "in", "ft", "us-ft", "yd"];

const guess = (name) => Object.keys(HINTS).find((role) => HINTS[role].test(name)) ?? "";

function outlineOf({ polygons }) {
  const rings = polygons.flatMap(({ outline, holes }) => [outline, ...holes]);
  const [[left, right], [bottom, top]] = [0, 1].map((axis) => d3.extent(rings.flat(), (point) => point[axis]));
  const path = rings.map((ring) => `M${ring.map(([x, y]) => [x - left, y - bottom]).join("L")}Z`).join("");
  return { path, bounds: [0, 0, right - left, top - bottom] };
}

function Found({ footprint: { area_m2, extent_m, buildings, units, repairs, warnings }, said }) {
  const facts = [
    `${number(area_m2)} m²`,
    `${extent_m.map(number).join(" × ")} m`,
    plural(buildings, "part"),
    `drawn in ${units}`,
  ];
  return html`
    <small>${facts.join(" · ")}</small>
    ${repairs.length > 0 && html`<small>Repaired: ${repairs.join("; ")}</small>`}
    <${Warnings} texts=${warnings.filter((warning) => !said.includes(warning))} />
  `;
}

/** `said` are the whole file's warnings. */
function Part({ id, name, file, options, said, onPart }) {
  const [role, setRole] = useKept(`role ${id}`, guess(name));
  const [called, setCalled] = useKept(`name ${id}`, "");
  const [shown, setShown] = useState(false);
  const used = Boolean(role);
  const wanted = used || shown;
  const { data, error, busy } = useTask(
    async () => wanted && upload("/footprints", file, options),
    JSON.stringify([options, wanted]),
  );
  const [footprint, failed] = [!busy && !error && data, Boolean(error)];
  const part = used && { role, name: (role === "zones" && called.trim()) || name, footprint: footprint?.id, failed };
  useEffect(() => onPart(id, part), [JSON.stringify(part)]);
  useEffect(() => () => onPart(id, null), []);
  return html`
    <li class=${used ? "" : "quiet"}>
      <span aria-busy=${wanted && busy}>
        ${footprint && html`<${Thumbnail} outline=${outlineOf(footprint)} />`}
      </span>
      <div>
        <b>${name}</b>
        ${
          !wanted &&
          html`
            <small>
              <button class="link" aria-label="Show ${name}" onClick=${() => setShown(true)}>Show</button>
            </small>
          `
        }
        ${footprint && html`<${Found} footprint=${footprint} said=${said} />`}
        ${
          role === "zones" &&
          html`<${Field} aria-label="Call ${name}" placeholder="Rename it" value=${called} onValue=${setCalled} />`
        }
        <${Problem} error=${error} />
      </div>
      <${Select} aria-label="Role of ${name}" value=${role} options=${ROLES} onValue=${setRole} />
    </li>
  `;
}

function Options({ options, open, onChange }) {
  const set = (name) => (value) => onChange({ ...options, [name]: value });
  const field = (name, label, placeholder, input) => html`
    <${Field} label=${label} placeholder=${placeholder} value=${options[name]} onValue=${set(name)} ...${input} />
  `;
  const numeric = { type: "number", step: "any" };
  return html`
    <details open=${open || undefined}>
      <summary>Units and scale</summary>
      <div class="fields">
        <${Select}
          label="Units"
          value=${options.units ?? ""}
          onValue=${set("units")}
          options=${[["", "As in the file"], ...UNITS.map((unit) => [unit, unit])]}
        />
        ${field("crs", "Map coordinates", "EPSG:25832")} ${field("scale", "Scale, 1 to", "500", numeric)}
        ${field("pixel_size", "A pixel's size", "0.25", numeric)} ${field("select", "Read only", "Layers or ids")}
        <${Select}
          label="Buildings in a PNG"
          value=${options.solid ?? ""}
          onValue=${set("solid")}
          options=${[
            ["", "As it suggests"],
            ["black", "Black"],
            ["white", "White"],
          ]}
        />
      </div>
    </details>
  `;
}

export function DrawingFile({ id, file, onPart, onRemove }) {
  const [options, setOptions] = useKept(`options ${id}`, {});
  const read = async () => ({
    options,
    ...(await upload("/footprints", file, { ...options, select: options.select || "all" })),
  });
  const { data, error, busy } = useTask(read, JSON.stringify(options), Object.keys(options).length ? 500 : 0);
  // Until it is read, a study would start without it.
  useEffect(() => onPart(id, (busy || error) && { name: file.name, failed: Boolean(error) }), [busy, error]);
  useEffect(() => () => onPart(id, null), []);
  const part = (name, options) => html`
    <${Part} key=${name} id="${id} ${name}" ...${{ name, file, options, onPart }} said=${data.warnings} />
  `;
  return html`
    <div class="file">
      <div class="heading">
        <h3 aria-busy=${busy}>${file.name}</h3>
        <button type="button" class="link" aria-label="Remove ${file.name}" onClick=${onRemove}>Remove</button>
      </div>
      <${Problem} error=${error} />
      ${data && !error && html`<${Warnings} texts=${data.warnings} />`}
      <ul class="parts">
        ${
          data &&
          !error &&
          (data.layers.length > 1
            ? data.layers.map((layer) => part(layer, { ...data.options, select: layer }))
            : part(file.name.replace(/\.\w+$/, ""), data.options))
        }
      </ul>
      <${Options} options=${options} open=${Boolean(error) || Object.keys(options).length > 0} onChange=${setOptions} />
    </div>
  `;
}

/** Takes files that are dropped anywhere on the page, since a near miss would make the browser leave it. */
export function DropZone({ onFiles }) {
  const [over, setOver] = useState(false);
  const dragging = (isOver) => (event) => {
    event.preventDefault();
    setOver(isOver);
    if (event.type === "drop") onFiles([...event.dataTransfer.files]);
  };
  useEvent("dragover", dragging(true));
  useEvent("dragleave", dragging(false));
  useEvent("drop", dragging(false));
  function choose({ target }) {
    onFiles([...target.files]);
    target.value = "";
  }
  return html`
    <label class="drop ${over ? "over" : ""}">
      <input type="file" multiple onChange=${choose} />
      <b>Drop drawings and a weather file here, or choose them</b>
      <small>DXF, Rhino, GeoJSON, SVG, CSV, WKT or PNG, with a file or a layer for each thing; weather as EPW</small>
    </label>
  `;
}
