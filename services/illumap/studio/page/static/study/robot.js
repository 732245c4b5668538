// A robot's path through the maze.
import { useLoad } from "../hooks.js";
import { html } from "../html.js";
import { AXIS, BLUE, Figure, Loaded, plot } from "../widgets.js";

function drawn({ size, start, walls }, path, width) {
  const side = Math.min(width, 560);
  const [end, range] = [path.at(-1), { ...AXIS, domain: [0, size], ticks: 5 }];
  const ends = [start, end];
  return plot({
    width: side,
    height: side,
    margin: 52,
    marginTop: 10,
    marginRight: 10,
    ariaLabel: "The robot's path",
    x: { ...range, label: "x" },
    y: { ...range, label: "y" },
    marks: [
      Plot.frame({ stroke: "#ccc" }),
      walls.map((wall) => Plot.line(wall, { fill: "#59636b", stroke: null })),
      Plot.line(path, { stroke: BLUE, strokeWidth: 1.6, clip: true }),
      Plot.dot(ends, { r: 5, fill: ["white", "#e2702a"], stroke: "currentColor" }),
      Plot.text(ends, { text: ["start", "end"], dy: -13, fill: "currentColor", stroke: "white" }),
    ],
  });
}

export function RobotPath({ study, sample }) {
  const maze = useLoad("/maze");
  const episode = useLoad(`/studies/${study.id}/samples/${sample}/path`);
  return html`
    <${Loaded} from=${{ data: maze.data && episode.data, error: maze.error ?? episode.error }}>
      ${({ path }) => html`<${Figure} draw=${(width) => drawn(maze.data, path, width)} inputs=${[path]} />`}
    <//>
  `;
}
