// Parallel coordinates of the map's evaluated designs. Dragging along an axis narrows them down.
import { useMemo, useState } from "preact/hooks";
import { designName, labelOf, number, plural, titleOf, valueOf } from "../format.js";
import { html } from "../html.js";
import { colouringOf, ranked } from "../map/view.js";
import { Choice, Figure, plot } from "../widgets.js";

const HEIGHT = 380;
const AXIS_WIDTH = 56; // at least
const LISTED = 12;

const isWithin = (design, ranges) =>
  [...ranges].every(([name, [low, high]]) => valueOf(design, name) >= low && valueOf(design, name) <= high);

function axesOf(quantities, designs) {
  const axes = quantities.map((quantity) => {
    const extent = d3.extent(designs, (design) => valueOf(design, quantity.name));
    return { ...quantity, scale: (quantity.log ? d3.scaleLog : d3.scaleLinear)(extent, [0, 1]) };
  });
  return axes.filter(({ scale }) => scale.domain()[0] < scale.domain()[1]);
}

function drawn({ axes, designs, fill, ranges, onBrush }, width) {
  axes = axes.slice(0, width / AXIS_WIDTH);
  const points = d3.cross(designs, axes, (design, { name, scale }) => ({
    design,
    name,
    y: scale(valueOf(design, name)),
  }));
  const ticks = axes.flatMap(({ name, scale }) =>
    scale
      .ticks(4)
      .filter(scale.tickFormat(4))
      .map((value) => ({ name, value, y: scale(value) })),
  );
  const svg = plot({
    width,
    height: HEIGHT,
    margin: 8,
    marginTop: 52,
    ariaLabel: "Parallel coordinates",
    x: { type: "point", domain: axes.map(({ name }) => name), axis: null },
    y: { domain: [0, 1], axis: null },
    color: { type: "identity" },
    marks: [
      Plot.line(points, {
        x: "name",
        y: "y",
        z: "design",
        stroke: ({ design }) => fill(design),
        strokeWidth: 1.4,
        className: "lines",
      }),
      Plot.ruleX(axes, { x: "name", strokeOpacity: 0.6 }),
      Plot.text(ticks, {
        x: "name",
        y: "y",
        text: ({ value }) => number(value),
        textAnchor: "end",
        dx: -4,
        fill: "currentColor",
        stroke: "white",
      }),
      Plot.text(axes, {
        x: "name",
        text: titleOf,
        title: labelOf,
        frameAnchor: "top",
        lineAnchor: "bottom",
        dy: -10,
        lineWidth: width / axes.length / 13,
        fontWeight: 600,
      }),
    ],
  });
  // Plot leaves each line the rows of its points.
  const lines = d3
    .select(svg)
    .selectAll(".lines path")
    .datum(([row]) => points[row].design);
  const [x, y] = [svg.scale("x"), svg.scale("y")];
  for (const { name, scale } of axes) {
    const brush = d3.brushY().extent([
      [x.apply(name) - 10, y.apply(1) - 2],
      [x.apply(name) + 10, y.apply(0) + 2],
    ]);
    brush.on("brush end", ({ selection }) => {
      if (selection)
        ranges.set(
          name,
          d3.extent(selection, (pixel) => scale.invert(y.invert(pixel))),
        );
      else ranges.delete(name);
      lines.classed("faint", (design) => !isWithin(design, ranges));
      onBrush();
    });
    const kept = ranges
      .get(name)
      ?.map((value) => y.apply(scale(value)))
      .reverse();
    d3.select(svg).append("g").call(brush).call(brush.move, kept);
  }
  return svg;
}

export function Parallel({ chart, view, link }) {
  const [kind, setKind] = useState("values");
  const [, redraw] = useState();
  const ranges = useMemo(() => new Map(), [kind]);
  const colouring = colouringOf(chart, view);
  const designs = ranked(chart);
  const chosen = chart.quantities.filter(
    ({ name, parameter, minor }) => (!minor && parameter === (kind === "parameters")) || name === chart.objective.name,
  );
  const fill = (design) =>
    d3
      .color(colouring.fill(valueOf(design, colouring.quantity.name)))
      .darker(0.25)
      .formatHex();
  const draw = (width) =>
    drawn({ axes: axesOf(chosen, designs), designs, fill, ranges, onBrush: () => redraw({}) }, width);
  const within = designs.filter((design) => isWithin(design, ranges));
  return html`
    <section class="card">
      <div class="heading">
        <h2>
          The map's designs, side by side
          <span class="quiet">in its colours</span>
        </h2>
        <${Choice}
          label="Axes"
          value=${kind}
          options=${[
            ["values", "Values"],
            ["parameters", "Parameters"],
          ]}
          onValue=${setKind}
        />
      </div>
      <${Figure} draw=${draw} inputs=${[chart, view, kind]} />
      <p class="actions quiet" role="status">
        ${ranges.size ? `${plural(within.length, "design")} within the ranges:` : "Drag along an axis to filter."}
        ${
          ranges.size > 0 &&
          within
            .slice(0, LISTED)
            .map((design) => html`<a href=${link(`designs/${design.key}`)}>${designName(design)}</a>`)
        }
        ${ranges.size > 0 && within.length > LISTED && "…"}
      </p>
    </section>
  `;
}
