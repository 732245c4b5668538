// From the form to a study's definition. What is left blank is left to the server.
const numeric = (text) => (text ? Number(text) : undefined);

/** The form without values of zones that are gone. Whoever gives a zone is after the wind there. */
export function fitted(form, parts) {
  const zones = parts.filter(({ role }) => role === "zones").map(({ name }) => name);
  const exists = (name) => !name.includes(".") || zones.includes(name.replace(/\.\w+$/, ""));
  const usual = zones.length ? { name: `${zones[0]}.speedup`, goal: "min" } : undefined;
  return {
    ...form,
    objective: form.objective && exists(form.objective.name) ? form.objective : usual,
    features: form.features?.every(exists) ? form.features : undefined,
  };
}

/** `parts` are `{role, name, footprint}`. Throws where two have a role that only one can have. */
export function requestOf(form, parts, rose) {
  const regions = (role) => parts.filter((part) => part.role === role);
  function only(role) {
    const [first, second] = regions(role);
    if (second) throw new Error(`Both ${first.name} and ${second.name} are the ${role}; give one another role.`);
    return first && { footprint: first.footprint };
  }
  const site = {
    plot: only("plot"),
    baseline: only("baseline"),
    neighbours: regions("neighbours").map(({ footprint }) => ({ footprint })),
    zones: regions("zones").map(({ name, footprint }) => ({ name, footprint })),
    north: numeric(form.north),
    wind: rose?.wind ?? (form.direction ? [{ direction: Number(form.direction) }] : undefined),
  };
  const area = { low: numeric(form.low), high: numeric(form.high) };
  return {
    problem: "wind",
    budget: numeric(form.budget),
    objective: form.objective,
    features: form.features?.map((name) => ({ name })),
    designs: { footprint: only("footprint"), area, setback: numeric(form.setback), variation: numeric(form.variation) },
    simulation: { site, fidelity: form.fidelity },
  };
}
