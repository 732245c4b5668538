// The address holds all that is on show, as #/studies/ID/TAB?VIEW, so it can be reloaded and sent on.
import { useState } from "preact/hooks";
import { pathOf } from "./api.js";
import { useEvent } from "./hooks.js";

function current() {
  const [path, query] = location.hash.slice(2).split("?");
  return { parts: path.split("/").map(encodeURIComponent), view: Object.fromEntries(new URLSearchParams(query)) };
}

export function useRoute() {
  const [route, setRoute] = useState(current);
  useEvent("hashchange", () => setRoute(current()));
  return route;
}

export const studyLink = (id, page = "map", view = {}) => pathOf(`#/studies/${id}/${page}`, view);
export const go = (link) => location.assign(link);

/** Changes the view without a step in the browser's history. */
export function setView(changes) {
  const { parts, view } = current();
  history.replaceState(null, "", pathOf(`#/${parts.join("/")}`, { ...view, ...changes }));
  dispatchEvent(new Event("hashchange"));
}
