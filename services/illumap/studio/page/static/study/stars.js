// The study's stars, which the server keeps.
import { useMemo } from "preact/hooks";
import { call } from "../api.js";
import { useLoad } from "../hooks.js";
import { html } from "../html.js";
import { following } from "../map/view.js";
import { attempt } from "../widgets.js";

/** The reply of /stars, with `has` and `toggle` for a design's key. */
export function useStars(study) {
  const path = `/studies/${study.id}/stars`;
  const { data, error, reload } = useLoad(path, following(study));
  return useMemo(() => {
    // A starred prediction keeps its key once it is evaluated, while the map knows it by its sample.
    const starred = (key) => data?.designs.find((design) => [design.key, `${design.sample}`].includes(key));
    const keys = new Set(data?.designs.flatMap((design) => [design.key, `${design.sample}`]));
    const change = (key) =>
      keys.has(key) ? call("DELETE", `${path}/${starred(key).key}`) : call("PUT", `${path}/${key}`);
    return {
      ...data,
      shortlist: data?.designs.length ? data.designs : data?.repeated,
      data,
      error,
      has: (key) => keys.has(key),
      toggle: (key) => attempt(() => change(key).then(reload)),
    };
  }, [data, error]);
}

export function StarButton({ stars, design }) {
  const key = [design.key, `${design.sample}`].find(stars.has) ?? design.key;
  return html`
    <button onClick=${() => stars.toggle(key)}>
      <svg viewBox="-9 -9 18 18" width="14" aria-hidden="true">
        <path class="star ${stars.has(key) ? "" : "hollow"}" d=${d3.symbol(d3.symbolStar, 85)()} />
      </svg>
      ${stars.has(key) ? "Starred" : "Star"}
    </button>
  `;
}
