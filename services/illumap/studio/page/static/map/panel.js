// One or two features of the map: Plot's axes around a tile for each cell.
import { useId, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { labelOf, number, titleOf } from "../format.js";
import { useWidth } from "../hooks.js";
import { html } from "../html.js";
import { fitting, plotOf, squareOf } from "../plan.js";
import { AXIS, plot } from "../widgets.js";

export const MARGINS = { marginTop: 10, marginRight: 14, marginBottom: 46, marginLeft: 60 };
const STRIP = 110; // the height of a single feature's row
const SMALLEST_OUTLINE = 11; // pixels; smaller ones would only darken the colours
const SMALLEST_NUMBER = 40;
const LEGIBLE = 0.4; // of the plot; smaller designs are enlarged and drawn without it
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const STAR = d3.symbol(d3.symbolStar, 60)();

export const axisOf = ({ log, low, high }) => ({ type: log ? "log" : "linear", domain: [low, high] });

const wholeTicks = ({ low, high }) => ({ ticks: d3.ticks(low, high, 8).filter(Number.isInteger), tickFormat: ",d" });

function Axes({ features, width, height }) {
  const ref = useRef();
  useLayoutEffect(() => {
    const [x, y] = features.map((feature) => ({
      ...AXIS,
      ...axisOf(feature),
      label: width > 520 ? labelOf(feature) : titleOf(feature),
      tickSpacing: 80,
      ...(feature.integer && !feature.log && wholeTicks(feature)),
    }));
    ref.current.replaceChildren(plot({ width, height, ...MARGINS, x, y }));
  }, [JSON.stringify(features), width, height]);
  return html`<g ref=${ref} aria-hidden="true" />`;
}

/** The edges that only one of the rings has. */
function borderOf(rings) {
  const edges = rings.flatMap((ring) => d3.pairs([...ring, ring[0]]).map((ends) => ends.map(String).sort().join("L")));
  return [...d3.rollup(edges, (same) => same.length, String)]
    .flatMap(([edge, n]) => (n === 1 ? `M${edge}` : []))
    .join("");
}

/** The nearest tile in a direction, with a liking for the same row or column. */
function neighbour(tiles, from, [dx, dy]) {
  const ahead = ({ centre: [x, y] }) => (x - from.centre[0]) * dx + (y - from.centre[1]) * dy;
  const aside = ({ centre: [x, y] }) => Math.abs((x - from.centre[0]) * dy + (y - from.centre[1]) * dx);
  return d3.least(
    tiles.filter((tile) => ahead(tile) > 1e-4),
    (tile) => ahead(tile) + 4 * aside(tile),
  );
}

/** All to one scale. */
function outlinesOf(tiles, designs, site, side) {
  const shaped = tiles.filter(({ design }) => designs[design].outline);
  const size = d3.max(designs, ({ outline }) => outline && squareOf([outline]).size);
  const ground = site && size >= LEGIBLE * squareOf([site]).size ? squareOf([site]) : null;
  return shaped.map(({ design, at }) => {
    const { key, outline, source } = designs[design];
    return html`
      <g key=${key} transform=${fitting(ground ?? { ...squareOf([outline]), size }, ...at, 0.84 * side)}>
        ${ground && side > 40 && html`<path class="shape ground" d=${site.path} />`}
        <path class="shape ${source}" d=${outline.path} />
      </g>
    `;
  });
}

function Drawing({
  chart,
  panel,
  colouring,
  plan,
  walls,
  stars,
  picked,
  width,
  tallest,
  onPick,
  onHover,
  onOpen,
  onStar,
}) {
  const hatch = useId();
  const features = panel.features.map((i) => chart.features[i]);
  const { marginTop, marginRight, marginBottom, marginLeft } = MARGINS;
  const across = Math.min(width - marginLeft - marginRight, walls ? tallest : Infinity);
  const up = features.length === 1 ? STRIP : Math.min(across, tallest);
  const [wide, height] = [across + marginLeft + marginRight, up + marginTop + marginBottom];
  const at = ([u, v]) => [+(marginLeft + u * across).toFixed(1), +(marginTop + (1 - v) * up).toFixed(1)];
  const scales = features.map((feature) => Plot.scale({ x: { ...axisOf(feature), range: [0, 1] } }));
  const placed = (values) => at(values.map((value, i) => scales[i].apply(value)));
  const [x, y] = features;
  const side = x.bins ? Math.min(across / x.bins, up / (y?.bins ?? 1)) : panel.size * (y ? up : across);

  const { tiles, outlines } = useMemo(() => {
    const tiles = panel.tiles.map((tile) => ({ ...tile, points: tile.ring.map(at), at: at(tile.centre) }));
    tiles.forEach((tile) => Object.assign(tile, { path: `M${tile.points.join("L")}Z`, ...chart.designs[tile.design] }));
    const drawn = side < SMALLEST_OUTLINE ? [] : outlinesOf(tiles, chart.designs, plotOf(plan), Math.min(side, up));
    return { tiles, outlines: html`<g>${drawn}</g>` };
  }, [panel, plan, across, up]);

  const valueIn = (tile) => colouring.values[tile.design];
  const current = tiles.find(({ key }) => key === picked);
  const keyAt = (event) => event.target.dataset.key;
  function onKeyDown(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return; // those are the browser's
    const next = ARROWS[event.key] && (current ? (neighbour(tiles, current, ARROWS[event.key]) ?? current) : tiles[0]);
    const act = current && { Enter: onOpen, s: onStar, S: onStar }[event.key];
    if (next) onPick(next.key);
    else if (act) act(current.key);
    if (next || act) event.preventDefault();
  }
  const handlers = onPick && {
    tabindex: 0,
    role: "application",
    onKeyDown,
    onClick: (event) => keyAt(event) && onPick(keyAt(event)),
    onDblClick: (event) => keyAt(event) && onOpen(keyAt(event)),
    onPointerOver: (event) => onHover(keyAt(event)),
    onPointerLeave: () => onHover(),
  };

  const base = features.map(({ name }) => chart.baseline?.values[name]);
  const marked = y && base.every((value, i) => value != null && value >= features[i].low && value <= features[i].high);
  const passing = colouring.threshold === null ? [] : tiles.filter((tile) => colouring.passes(valueIn(tile)));
  const lines = (bins) => d3.range(1, bins ?? 0).map((i) => i / bins);
  const grid = [
    ...lines(x.bins).map((u) => `M${at([u, 0])}V${marginTop}`),
    ...lines(y?.bins).map((v) => `M${at([0, v])}h${across}`),
  ];
  const label = `Map of ${tiles.length} designs by ${features.map(titleOf).join(" and ")}`;
  return html`
    <svg class="map" viewBox="0 0 ${wide} ${height}" width=${wide} role="img" aria-label=${label} ...${handlers}>
      <pattern id=${hatch} width="6" height="6" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">
        <rect width="2.5" height="6" fill="#ffffffb0" />
      </pattern>
      <rect class="field" x=${marginLeft} y=${marginTop} width=${across} height=${up} />
      <path class="grid" d=${grid.join("")} />
      <${Axes} features=${features} width=${wide} height=${height} />
      <g class="tiles" stroke-width=${Math.min(1.5, side / 24)}>
        ${tiles.map(
          (tile) => html`
            <path
              key=${tile.key}
              data-key=${tile.key}
              data-source=${tile.source}
              d=${tile.path}
              fill=${colouring.fill(valueIn(tile))}
            />
          `,
        )}
      </g>
      <g class="over">
        <path
          fill="url(#${hatch})"
          d=${tiles.flatMap(({ source, path }) => (source === "predicted" ? path : [])).join("")}
        />
        ${outlines}
        ${
          side >= SMALLEST_NUMBER &&
          tiles.map(
            (tile) =>
              !tile.outline &&
              html`
                <text class=${tile.source} x=${tile.at[0]} y=${tile.at[1] + 4}>
                  ${tile.source === "predicted" && "≈"}${number(valueIn(tile))}
                </text>
              `,
          )
        }
        ${walls && html`<path class="walls" d=${walls.map((wall) => `M${wall.map(placed).join("L")}Z`).join("")} />`}
        <path class="border" d=${borderOf(passing.map(({ points }) => points))} />
        ${marked && html`<path class="base" transform="translate(${placed(base)})" d="M0 -8 8 0 0 8 -8 0Z" />`}
        ${
          current &&
          html`
            <path class="picked halo" d=${current.path} />
            <path class="picked" d=${current.path} />
          `
        }
        ${tiles.map(({ key, at: [x, y] }) => {
          const corner = Math.max(side / 2 - 9, side / 4);
          return (
            stars?.has(key) && html`<path class="star" transform="translate(${x + corner} ${y - corner})" d=${STAR} />`
          );
        })}
      </g>
    </svg>
  `;
}

export function Panel(props) {
  const [ref, width] = useWidth();
  return html`
    <div class="panel" ref=${ref}>
      ${width > 0 && html`<${Drawing} ...${props} width=${width} />`}
    </div>
  `;
}
