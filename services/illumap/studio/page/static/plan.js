// Outlines, and the site's plan with its scale, north and wind.
import { number } from "./format.js";
import { html } from "./html.js";

const SIDE = 320;
const KINDS = ["plot", "neighbour", "zone", "baseline"]; // from the bottom up

/** The square around some outlines. */
export function squareOf(outlines) {
  const [left, bottom, right, top] = [d3.min, d3.min, d3.max, d3.max].map((end, i) =>
    end(outlines, (o) => o.bounds[i]),
  );
  return { x: (left + right) / 2, y: (bottom + top) / 2, size: Math.max(right - left, top - bottom) };
}

/** The transform that shows a square of ground at (x, y), so many pixels wide. */
export const fitting = (square, x, y, pixels) =>
  `translate(${x} ${y}) scale(${pixels / square.size} ${-pixels / square.size}) translate(${-square.x} ${-square.y})`;

export const plotOf = (plan) => plan?.places.find(({ kind }) => kind === "plot")?.outline;

export const zonesOf = (plan) => plan?.places.flatMap(({ kind, outline }) => (kind === "zone" ? outline : [])) ?? [];

export const Thumbnail = ({ outline, source = "evaluated", plot, zones, square = squareOf([plot ?? outline]) }) => html`
  <svg class="thumbnail" viewBox="0 0 100 100" aria-hidden="true">
    <g transform=${fitting(square, 50, 50, 92)}>
      ${plot && html`<path class="shape plot" d=${plot.path} />`}
      ${zones?.map(({ path }) => html`<path class="shape zone" d=${path} />`)}
      <path class="shape ${source}" d=${outline.path} />
    </g>
  </svg>
`;

function Scale({ metres }) {
  const length = d3.tickStep(0, metres, 6);
  const pixels = (length / metres) * SIDE;
  return html`
    <g transform="translate(12 ${SIDE - 12})">
      <path class="stroke" d="M0 -4V0H${pixels}V-4" />
      <text x=${pixels / 2} y="-6">${number(length)} m</text>
    </g>
  `;
}

const North = ({ north }) => html`
  <g transform="translate(${SIDE - 22} 28) rotate(${north})">
    <path d="M0 -9 5 9 0 5 -5 9Z" />
    <text y="-13">N</text>
  </g>
`;

function windOf(plan) {
  const wind = plan.wind.filter(({ weight }) => weight);
  return `wind from ${wind.length === 1 ? `${number(wind[0].direction)}°` : `${wind.length} directions`}`;
}

function Winds({ plan: { wind, north } }) {
  const strongest = d3.max(wind, ({ weight }) => weight);
  const arrow = ({ direction, weight }) => html`
    <path
      class="wind"
      transform="translate(${SIDE / 2} ${SIDE / 2}) rotate(${north + direction}) translate(0 ${34 - SIDE / 2})
        scale(${0.35 + (0.65 * weight) / strongest})"
      d="M0 0 -6 -12H-1.5V-30H1.5V-12H6Z"
    >
      <title>Wind from ${number(direction)}°</title>
    </path>
  `;
  return wind.filter(({ weight }) => weight).map(arrow);
}

/** With a `design`, the baseline is only an outline over it. */
export function SitePlan({ plan, design, wide = false }) {
  const places = d3.sort(plan.places, ({ kind }) => KINDS.indexOf(kind));
  if (!places.length) return design?.outline ? html`<${Thumbnail} ...${design} />` : null;
  const near = squareOf(places.filter(({ kind }) => kind !== "neighbour").map(({ outline }) => outline));
  const all = squareOf(places.map(({ outline }) => outline));
  const square =
    wide && all.size < 3 * near.size
      ? { ...all, size: Math.max(1.1 * all.size, 1.4 * near.size) }
      : { ...near, size: 1.4 * near.size };
  const compared = design?.outline && design.source !== "baseline";
  const styleOf = (kind) => (compared && kind === "baseline" ? "former" : kind);
  const shape = ({ kind, outline }) => html`<path class="shape ${styleOf(kind)}" d=${outline.path} />`;
  const pixel = (metres) => (metres / square.size) * SIDE;
  function name({ name, outline }) {
    const { x, y } = squareOf([outline]);
    return html`
      <text class="halo" x=${SIDE / 2 + pixel(x - square.x)} y=${SIDE / 2 - pixel(y - square.y) + 3}>${name}</text>
    `;
  }
  const ofKind = (...kinds) => places.filter(({ kind }) => kinds.includes(kind));
  return html`
    <figure class="plan">
      <svg viewBox="0 0 ${SIDE} ${SIDE}" role="img" aria-label="Plan of the site">
        <g transform=${fitting(square, SIDE / 2, SIDE / 2, SIDE)}>
          ${ofKind("plot", "neighbour", "zone").map(shape)}
          ${compared && html`<path class="shape ${design.source}" d=${design.outline.path} />`}
          ${ofKind("baseline").map(shape)}
        </g>
        ${ofKind("zone").map(name)}
        <${Winds} plan=${plan} />
        <${North} north=${plan.north} />
        <${Scale} metres=${square.size} />
      </svg>
      <figcaption class="key">
        ${KINDS.filter((kind) => ofKind(kind).length).map((kind) => html`<${Key} kind=${styleOf(kind)}>${kind}<//>`)}
        <span>
          <svg viewBox="0 0 14 14"><path class="wind" d="M14 7 7 3V6H0V8H7V11Z" /></svg>
          ${windOf(plan)}
        </span>
      </figcaption>
    </figure>
  `;
}

export const Key = ({ kind, children }) => html`
  <span>
    <svg viewBox="0 0 14 14"><path class="shape ${kind}" d="M1 1H13V13H1Z" /></svg>
    ${children}
  </span>
`;
