// What the server sends and takes. Places in a picture are fractions of its width and height.

type Point = [number, number];
type Tool = "brush" | "polygon" | "eraser" | "move";

/** A still, or the frame of a video at that time. */
interface Place {
  name: string;
  seconds: number;
}
interface Item {
  name: string;
  video: boolean;
  patient: string | null;
  label: string | null;
}
interface Folder {
  name: string;
  path: string;
  synthetic: boolean;
  fresh: boolean;
  notice: string;
  items: Item[];
}
interface Film {
  last: number;
  rate: number;
}

interface Label {
  image: string;
  patient: string;
  classes: string[];
  first: number;
  last: number;
  mask: string;
  author: string;
  origin: "drawn" | "model" | "carried";
}
interface Class {
  name: string;
  colour: string;
  removable: boolean;
}
interface Labels {
  revision: number;
  classes: Class[];
  author: string;
  labels: Label[];
}

interface Shape extends Place {
  type: "stroke" | "polygon";
  label: string | null;
  points: Point[];
  radius: number;
}
type Edit =
  | Shape
  | (Place & { type: "accept" | "carry" | "clear" })
  | { type: "stretch"; name: string; first: number; last: number; label: string | null }
  | { type: "patient"; patient: string; label: string | null }
  | { type: "undo" | "redo" };

interface Outline {
  points: Point[];
  target: Point;
  label: string;
}
interface Seen {
  outlines: Outline[];
  assessed: boolean;
  unfamiliar: boolean;
}
interface Mapped extends Seen {
  heat: string;
}
interface Followed extends Seen {
  stale: boolean;
}

interface Accuracy {
  sensitivity: number;
  specificity: number;
  patients: number;
}
interface Learning {
  state: "starting" | "waiting" | "learning" | "ready" | "failed";
  message: string;
  version: number;
  encoded: number;
  pictures: number;
  method: string;
  methods: string[];
  accuracy: Accuracy | string;
}
interface Job {
  kind: "train" | "evaluate" | "scan";
  state: "running" | "done" | "failed" | "cancelled";
  progress: { title: string; done: number; total: number | null } | null;
  command: string;
  output: string;
  report: string | null;
}
interface Status {
  run: string;
  folder: number;
  labels: number;
  learning: Learning;
  job: Job | null;
}
interface Results {
  models: Result[];
  reports: Result[];
}
interface Result {
  name: string;
  saved: number;
}

interface Setup {
  table: string | null;
  pattern: string | null;
  sheet: string | null;
  folder_labels: boolean;
  columns: Record<string, string>;
  healthy: string | null;
}
interface Way {
  title: string;
  example: string;
  table: string | null;
  pattern: string | null;
}
interface Choices {
  ways: Way[];
  sheets: string[];
  folders: string[];
  setup: Setup;
}
interface Findings {
  problems: string[];
  cautions: string[];
}
interface Preview extends Findings {
  setup: Setup;
  header: string[];
  classes: string[];
  summary: string;
  items: Item[];
  usable: boolean;
}

interface State {
  screen: string;
  connected: boolean;
  folder: Folder | null;
  labels: Labels | null;
  learning: Learning | null;
  job: Job | null;
  results: Results;
  wanted: Place | null;
  shown: Place | null;
  film: Film | null;
  playing: boolean;
  dragging: boolean;
  stretchStart: number | null;
  tool: Tool;
  radius: number;
  chosen: string;
  overlays: boolean;
  map: Mapped | null;
  unsaved: Edit[];
}
