// Asks for the server's token, which is kept until the tab closes.
import { useState } from "preact/hooks";
import { get, setToken } from "./api.js";
import { useTitle } from "./hooks.js";
import { html } from "./html.js";
import { Field, Problem } from "./widgets.js";

export function TokenForm({ onAccepted }) {
  const [error, setError] = useState(null);
  useTitle("Token");
  function submit(event) {
    event.preventDefault();
    setToken(new FormData(event.target).get("token").trim());
    const refused = new Error("That is not this server's token.");
    get("/studies/summaries?limit=1").then(onAccepted, (error) => setError(error.status === 401 ? refused : error));
  }
  return html`
    <main class="narrow">
      <form class="card" onSubmit=${submit}>
        <h1>Welcome</h1>
        <p>This illumap is protected by a token. Whoever runs it has set it as ILLUMAP_TOKEN, and can tell you.</p>
        <${Field} label="Token" name="token" type="password" pattern="[ -~]+" required autofocus />
        <${Problem} error=${error} />
        <button class="primary">Open</button>
      </form>
    </main>
  `;
}
