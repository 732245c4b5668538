// Small parts that every view uses.
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { sentence } from "./format.js";
import { useWidth } from "./hooks.js";
import { html } from "./html.js";

export const Problem = ({ error }) =>
  error ? html`<p class="notice error" role="alert">${sentence(error.message)}</p>` : null;

export const Warnings = ({ texts = [] }) => texts.map((text) => html`<p class="notice">${sentence(text)}</p>`);

export const Loading = ({ children = "Loading…" }) => html`<p class="empty" aria-busy="true">${children}</p>`;

export const Empty = ({ title, children }) => html`
  <div class="empty">
    <h2>${title}</h2>
    ${children}
  </div>
`;

/** Gives the data of `useLoad` to its child, a function. Data that is there stays in sight through an error. */
export const Loaded = ({ from: { data, error }, waiting, children }) => html`
  <${Problem} error=${error} />
  ${data ? children(data) : !error && html`<${Loading}>${waiting}<//>`}
`;

export const Caveat = ({ text }) =>
  text
    ? html`
        <p class="caveat">
          <b>What this can't tell.</b>
          ${` ${text}`}
        </p>
      `
    : null;

export const Field = ({ label, hint, onValue, ...input }) => html`
  <label>
    ${label}
    <input ...${input} onInput=${onValue && ((event) => onValue(event.target.value))} />
    ${hint && html`<small>${hint}</small>`}
  </label>
`;

/** Each option is [value, text], or [value, text, group]. */
export function Select({ label, value, options, onValue, ...select }) {
  const id = useId();
  const listed = (some) => some.map(([each, text]) => html`<option key=${each} value=${each}>${text}</option>`);
  const groups = d3.groups(options, ([, , group]) => group);
  return html`
    <div class="field">
      ${label && html`<label for=${id}>${label}</label>`}
      <select id=${id} value=${value} onChange=${(event) => onValue(event.target.value)} ...${select}>
        ${groups.map(([group, some]) =>
          group ? html`<optgroup label=${group}>${listed(some)}</optgroup>` : listed(some),
        )}
      </select>
    </div>
  `;
}

export const Choice = ({ label, value, options, onValue }) => html`
  <div class="choice" role="group" aria-label=${label}>
    ${options.map(
      ([each, text]) => html`
        <button type="button" aria-pressed=${each === value} onClick=${() => onValue(each)}>${text}</button>
      `,
    )}
  </div>
`;

/** Runs a task of the user's, and shows its failure at the foot of the page. */
export const attempt = (task) => task().catch((detail) => dispatchEvent(new CustomEvent("failure", { detail })));

/** A button that is busy while `run` runs. */
export function Action({ run, children, ...button }) {
  const [busy, setBusy] = useState(false);
  async function start() {
    setBusy(true);
    await attempt(run);
    setBusy(false);
  }
  return html`<button type="button" aria-busy=${busy} onClick=${busy ? null : start} ...${button}>${children}</button>`;
}

/** A button that opens a form. `run` gets the form's fields. */
export function Ask({ label, title, confirm = label, run, children, ...button }) {
  const [state, setState] = useState(null);
  const [dialog, heading] = [useRef(), useId()];
  useLayoutEffect(() => void (state && dialog.current.showModal()), [Boolean(state)]);
  function submit(event) {
    event.preventDefault();
    setState({ busy: true });
    run(Object.fromEntries(new FormData(event.target))).then(
      () => dialog.current?.close(),
      (error) => setState({ error }),
    );
  }
  return html`
    <button type="button" onClick=${() => setState({})} ...${button}>${label}</button>
    ${
      state &&
      html`
        <dialog ref=${dialog} aria-labelledby=${heading} onClose=${() => setState(null)}>
          <form class="card" onSubmit=${submit}>
            <h2 id=${heading}>${title}</h2>
            ${children}
            <${Problem} error=${state.error} />
            <div class="actions">
              <button type="button" onClick=${() => dialog.current.close()}>Back</button>
              <button class="primary" aria-busy=${state.busy} disabled=${state.busy}>${confirm}</button>
            </div>
          </form>
        </dialog>
      `
    }
  `;
}

export const BLUE = "#1d5c8f";
/** Plot's options for an axis with its label in the middle. */
export const AXIS = { labelAnchor: "center", labelArrow: "none" };

/** A chart without Plot's own style sheet, which the page's policy forbids and drawings.css replaces. */
export function plot(options) {
  const svg = Plot.plot({ className: "plot", figure: false, ...options });
  svg.querySelector("style").remove();
  return svg;
}

/** Holds the element that `draw` makes for its width, anew when any of `inputs` changes. */
export function Figure({ draw, inputs }) {
  const [ref, width] = useWidth();
  useLayoutEffect(() => void (width && ref.current.replaceChildren(draw(width))), [width, ...inputs]);
  return html`<div class="figure" ref=${ref} />`;
}
