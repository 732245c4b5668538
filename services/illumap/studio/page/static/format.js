// Numbers and names as text.
const { format } = d3;

export const count = format(",");
export const plural = (n, one, many = `${one}s`) => `${count(n)} ${n === 1 ? one : many}`;
export const percent = format(".0%");
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function number(value) {
  if (typeof value !== "number") return value ?? "–";
  const size = Math.abs(value);
  return format(size >= 1e9 || (size && size < 1e-4) ? ".3~e" : size >= 1000 ? ",.0f" : ".4~r")(value);
}

/** To the error's first digit or two. */
export function measured(value, error) {
  const places = Math.max(-Math.floor(Math.log10(error / 2)), 0);
  if (value == null || !error || places > 8) return number(value);
  return [value, error].map(format(`,.${places}f`)).join(" ± ");
}

export function change(value, base) {
  const share = (value - base) / Math.abs(base);
  return value != null && base ? format(Math.abs(share) < 1 ? "+.1%" : "+,.0%")(share) : null;
}

export function duration(seconds) {
  if (seconds < 50) return "under a minute";
  const [size, unit] = seconds < 5400 ? [60, "minute"] : seconds < 172_800 ? [3600, "hour"] : [86_400, "day"];
  return `about ${plural(Math.round(seconds / size), unit)}`;
}

export const date = (seconds) => new Date(seconds * 1000).toLocaleDateString("en-GB", { dateStyle: "long" });

export const labelOf = (quantity) => quantity.label ?? quantity.name;
const UNIT = / \(([^()]*)\)$/;
export const titleOf = (quantity) => labelOf(quantity).replace(UNIT, "");
/** Its title within a sentence. */
export const termOf = (quantity) =>
  quantity.label ? titleOf(quantity).replace(/^[A-Z](?=[a-z])/, (first) => first.toLowerCase()) : quantity.name;
export const unitOf = (quantity) => labelOf(quantity).match(UNIT)?.[1];

export const nameOf = (study) => study.name ?? "Unnamed study";
export const fileOf = (study, suffix) =>
  `${nameOf(study)
    .replace(/[^\p{L}\p{N}]+/gu, "-")
    .replace(/^-|-$/g, "")}${suffix}`;
export const evaluatedIn = (study) => (study.caveat && !study.external ? "Simulated" : "Evaluated");

export const GOALS = { min: "Lowest", max: "Highest" };
export const FIDELITIES = { draft: "Draft, for searching", standard: "Standard", fine: "Fine" };

export function aimOf({ objective, features }) {
  const axes = new Intl.ListFormat("en-GB").format(features.map(termOf));
  return `${GOALS[objective.goal]} ${termOf(objective)}, mapped by ${axes}`;
}

export function designName({ source, sample, key }) {
  if (source === "baseline") return "Baseline";
  return sample === null ? `Prediction for cell ${key.split("-")[1]}` : `Design ${sample}`;
}

export const valueOf = (design, name) => design.values[name] ?? design.parameters[name] ?? null;
