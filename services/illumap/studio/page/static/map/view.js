// What the address says of the map: the query for its chart, and how its cells are coloured.
import { pathOf } from "../api.js";
import { valueOf } from "../format.js";
import { useLoad } from "../hooks.js";

// Blue and orange stay apart for colour-blind readers. No shade is near white, which is for empty cells.
const WITHIN = d3.interpolateRgbBasis(["#c9e2f3", "#86badf", "#3581bf"]);
const BEYOND = d3.interpolateRgbBasis(["#fddcb5", "#f8ab68", "#e2702a"]);
const PLAIN = d3.interpolateRgbBasis(["#e8efac", "#97d4b4", "#4fb0cf", "#3a76c4"]); // without a threshold
const UNKNOWN = "#d8d8d4";
const SKEWED = 10; // times the median: values that reach so far get a scale that bends

/** Options for `useLoad` that keep up with a study. */
export const following = (study) => ({
  version: `${study.samples} ${study.baseline}`,
  epoch: `${study.state} ${study.budget}`,
});

export function evaluatedQueryOf({ x, y, by, goal, bins }) {
  return { features: x && [x, y].filter(Boolean).join(), objective: by, goal, bins };
}

export const queryOf = (view) => (view.map ? { map: view.map } : evaluatedQueryOf(view));

export const useChart = (study, view) => useLoad(pathOf(`/studies/${study.id}/chart`, queryOf(view)), following(study));

/** The evaluated designs, best first. */
export function ranked({ designs, objective: { name, goal } }) {
  const evaluated = designs.filter(({ source }) => source === "evaluated");
  return d3.sort(evaluated, (design) => (goal === "max" ? -1 : 1) * valueOf(design, name));
}

/** Plot's options for the colours' scale. */
function axisFor(values, marks, { log }) {
  const [[low = 0, high = 1], median] = [d3.extent([...values, ...marks]), d3.median(values)];
  if (log && low > 0) return { type: "log", domain: [low, high] };
  if (low < 0 || !(median > 0 && high > SKEWED * median)) return { type: "linear", domain: [low, high] };
  const ticks = [0, median / 2, 2 * median, high / 2].map((tick) => +tick.toPrecision(1));
  return { type: "symlog", constant: median / 2, domain: [0, high], ticks };
}

export function colouringOf({ objective, quantities, designs, baseline }, view) {
  const named = (name) => quantities.find((each) => each.name === name);
  const quantity = named(view.colour) ?? named(objective.name) ?? objective;
  const own = quantity.name === objective.name;
  const goal = view.side ?? (own ? objective.goal : "min");
  const base = baseline?.values[quantity.name];
  const given = (own ? objective.threshold : base) ?? null;
  const threshold = Number.isFinite(+view.limit) ? +view.limit : given;
  const values = designs.map((design) => valueOf(design, quantity.name));
  const axis = axisFor(values, [threshold, given], quantity);
  const { apply: share, invert } = Plot.scale({ x: { ...axis, range: [0, 1] } });
  const merit = (value) => (goal === "max" ? share(value) : 1 - share(value));
  const bar = threshold === null ? 0 : merit(threshold);
  const passes = (value) =>
    value !== null && (threshold === null || (goal === "max" ? value >= threshold : value <= threshold));
  function fill(value) {
    if (value === null) return UNKNOWN;
    if (threshold === null) return PLAIN(merit(value));
    return passes(value) ? WITHIN((merit(value) - bar) / (1 - bar) || 0) : BEYOND(1 - merit(value) / bar);
  }
  return { quantity, goal, threshold, isBaseline: threshold === base, values, axis, share, invert, passes, fill };
}
