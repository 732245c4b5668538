// The frame of the page, and which view fills it.
import { render } from "preact";
import { useEffect, useErrorBoundary, useState } from "preact/hooks";
import { useEvent } from "./hooks.js";
import { html } from "./html.js";
import { NewStudy } from "./new/page.js";
import { useRoute } from "./route.js";
import { Studies } from "./studies.js";
import { Study } from "./study/page.js";
import { TokenForm } from "./token.js";
import { Empty, Problem } from "./widgets.js";

function View({ parts: [section, id, page, key], view }) {
  const [fault, reset] = useErrorBoundary(console.error);
  useEffect(reset, [section, id, page, key]);
  if (fault)
    return html`
      <main>
        <${Empty} title="This view failed"><${Problem} error=${fault} /><//>
      </main>
    `;
  if (section === "new") return html`<${NewStudy} />`;
  if (section === "studies" && id) return html`<${Study} key=${id} id=${id} page=${page} design=${key} view=${view} />`;
  return html`<${Studies} />`;
}

function App() {
  const route = useRoute();
  const [locked, setLocked] = useState(false);
  const [failure, setFailure] = useState(null);
  useEvent("unauthorized", () => setLocked(true));
  useEvent("failure", (event) => setFailure(event.detail));
  useEffect(() => {
    scrollTo(0, 0);
    setFailure(null);
  }, [route.parts.join()]);
  const at = (section) => (route.parts[0] === section ? "page" : null);
  return html`
    <header class="masthead">
      <a class="brand" href="#/">
        <img src="/page/icon.svg" alt="" width="20" height="20" />
        illumap
      </a>
      <nav aria-label="Main">
        <a href="#/" aria-current=${at("")}>Studies</a>
        <a href="#/new" aria-current=${at("new")}>New study</a>
        <a href="/docs">API</a>
      </nav>
    </header>
    ${locked ? html`<${TokenForm} onAccepted=${() => setLocked(false)} />` : html`<${View} ...${route} />`}
    ${
      failure &&
      html`
        <div class="toast">
          <${Problem} error=${failure} />
          <button onClick=${() => setFailure(null)}>Close</button>
        </div>
      `
    }
  `;
}

render(html`<${App} />`, document.body);
