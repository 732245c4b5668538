// The map: one panel, or with more than two features one for each pair.
import { labelOf, titleOf, valueOf } from "../format.js";
import { useLoad } from "../hooks.js";
import { html } from "../html.js";
import { AXIS, Figure, plot } from "../widgets.js";
import { Legend } from "./legend.js";
import { axisOf, MARGINS, Panel } from "./panel.js";

const SMALL = 200; // pixels, the height of each of many panels

/** With one feature there is room to show the coloured value as a height too. */
function profile({ features: [feature], designs }, { quantity, values, fill, threshold }, width) {
  const points = designs.map((design, i) => ({ ...design, x: valueOf(design, feature.name), y: values[i] }));
  const isPredicted = ({ source }) => source === "predicted";
  return plot({
    ...MARGINS,
    marginBottom: 8,
    width,
    height: 280,
    x: { ...axisOf(feature), axis: null, clamp: true },
    y: { ...AXIS, label: labelOf(quantity), grid: true, nice: true, ticks: 5 },
    color: { type: "identity" },
    marks: [
      Plot.ruleY([threshold]),
      Plot.dot(points, {
        x: "x",
        y: "y",
        r: 5,
        stroke: "currentColor",
        fill: ({ y }) => fill(y),
        filter: (point) => !isPredicted(point),
      }),
      Plot.dot(points, { x: "x", y: "y", r: 5, strokeDasharray: "2 2", filter: isPredicted }),
    ],
  });
}

export function StudyMap({ study, chart, colouring, withRamp, onEnlarge, tallest, ...shared }) {
  const inMaze = study.problem === "maze" && chart.features.map(({ name }) => name).join() === "x,y";
  const maze = useLoad(inMaze && "/maze");
  const many = chart.panels.length > 1;
  function panel(panel) {
    const features = panel.features.map((i) => chart.features[i]);
    const walls = inMaze ? maze.data?.walls : null;
    return html`
      <div key=${panel.features.join()}>
        <${Panel}
          chart=${chart}
          panel=${panel}
          colouring=${colouring}
          walls=${walls}
          tallest=${many ? SMALL : tallest}
          ...${shared}
        />
        ${
          many &&
          onEnlarge &&
          html`
            <button class="link" onClick=${() => onEnlarge(features)}>
              Enlarge ${features.map(titleOf).join(" by ")}
            </button>
          `
        }
      </div>
    `;
  }
  return html`
    <figure>
      ${
        chart.features.length === 1 &&
        html`<${Figure} draw=${(width) => profile(chart, colouring, width)} inputs=${[colouring]} />`
      }
      <div class=${many ? "panels" : ""}>${chart.panels.map(panel)}</div>
      <${Legend} study=${study} chart=${chart} colouring=${colouring} withRamp=${withRamp} />
    </figure>
  `;
}
