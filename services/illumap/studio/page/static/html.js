// Templates become Preact's nodes, so what is put into them stays text.
import { h } from "preact";
import htm from "./vendor/htm.js";

export const html = htm.bind(h);
