// The list of pictures and the controls. Names and messages reach the page only as text.

import { Viewer, paintStrokes } from "./viewer.js";
import { zip } from "./zip.js";

const $ = (id) => document.getElementById(id);
const LAYERS = ["before", "specular", "mask", "clipped"];
const HINTS = {
  brush: "Paint what must stay as it is. On the picture, arrow keys move the brush and Space paints.",
  clipped: "Amber: the sensor saturated, so any fill there is a guess.",
  zoom: "Drag the picture, or use the arrow keys on it, to move around.",
};
const pictures = [];
let current, info, previewing = false, saving = null, turn = 0;

const settings = () => ({
  layer: document.querySelector("[name=layer]:checked").value,
  strength: $("strength").value / 100,
  split: $("split").value / 100,
  size: Number($("size").value),
  zoom: $("zoom").checked,
  brush: $("brush").checked,
});
const viewer = new Viewer($("view"), settings, refresh, (share) => ($("split").value = share * 100));

async function post(path, fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) if (value !== null) body.append(name, value);
  for (let tries = 30; ; tries--) {
    const response = await fetch(path, { method: "POST", body }).catch(() => {
      throw new Error("The file could not be sent. Is deglare serve still running, and the file still there?");
    });
    if (response.ok) return response;
    if (!response.headers.has("Retry-After") || !tries) {
      const reply = await response.json().catch(() => ({}));
      throw new Error(reply.error ?? "The server failed on this picture.");
    }
    await new Promise((resume) => setTimeout(resume, 1000));
  }
}

function add(files) {
  for (const file of files) {
    const picture = { file, strokes: [], button: document.createElement("button"), note: document.createElement("small") };
    picture.button.append(file.name, picture.note);
    picture.button.onclick = () => select(picture);
    $("list").appendChild(document.createElement("li")).append(picture.button);
    pictures.push(picture);
  }
  if (files.length) select(pictures.at(-files.length));
}

const waiting = (picture) => picture.model !== $("model").value;

async function previewWaiting() {
  if (previewing || !info) return;
  previewing = true;
  for (let picture; (picture = [current, ...pictures].find((each) => each && waiting(each))); ) {
    const model = $("model").value;
    try {
      if (picture.file.size > info.upload_mb * 1e6) {
        throw new Error(`${picture.file.name} is over this server's limit of ${info.upload_mb} MB.`);
      }
      const response = await post("page/preview", { image: picture.file, model });
      Object.assign(picture, { share: Number(response.headers.get("Glare-Share")), error: null });
      const layers = await response.formData();
      // Layers are large, so only the picture on show keeps its own.
      if (picture === current) picture.layers = layers;
    } catch (error) {
      picture.error = error.message;
    }
    picture.model = model;
    if (picture === current && !picture.error && !picture.layers) picture.model = null;
    if (picture === current) await display();
    refresh();
  }
  previewing = false;
}

async function display() {
  const picture = current, ticket = ++turn;
  let layers = null;
  if (picture.layers && !picture.error) {
    try {
      const bitmaps = await Promise.all(LAYERS.map((name) => createImageBitmap(picture.layers.get(name))));
      layers = Object.fromEntries(LAYERS.map((name, number) => [name, bitmaps[number]]));
      picture.size = [layers.before.width, layers.before.height];
    } catch {
      picture.error = "This picture is too large for the browser to show. The deglare command can take it.";
    }
  }
  if (ticket === turn) viewer.show(layers, picture.strokes);
}

function select(picture) {
  if (picture !== current) {
    if (current) current.layers = null;
    current = Object.assign(picture, { model: null });
    display();
  } else if (picture.error) picture.model = null;
  $("error").textContent = "";
  refresh();
  previewWaiting();
}

function describe(picture) {
  if (waiting(picture)) return "Working…";
  if (picture.error) return picture.error;
  if (!picture.share) return "No glare found";
  return `Glare on ${picture.share < 0.001 ? "under 0.1" : (picture.share * 100).toFixed(1)}% of the picture`;
}

function refresh() {
  const { layer, zoom, brush } = settings();
  for (const picture of pictures) {
    picture.note.textContent = describe(picture);
    picture.button.classList.toggle("failed", Boolean(picture.error));
    picture.button.setAttribute("aria-current", picture === current);
  }
  const left = pictures.filter(waiting).length, shown = Boolean(current?.layers && !current.error);
  const [done, total] = saving ?? [pictures.length - left, pictures.length];
  $("progress").hidden = done === total;
  if (done) Object.assign($("progress"), { max: total, value: done });
  else $("progress").removeAttribute("value");
  $("status").textContent = done < total ? `${saving ? "Saving" : "Working on"} picture ${done + 1} of ${total}…` : "";
  $("notice").hidden = shown;
  $("compare").hidden = !shown;
  if (current) $("notice").textContent = describe(current);
  $("save").disabled = !shown || Boolean(saving);
  $("save-all").disabled = Boolean(saving) || left > 0 || !pictures.some((picture) => !picture.error);
  $("undo").disabled = !current?.strokes.length;
  $("strength-shown").textContent = `${$("strength").value}%`;
  $("hint").textContent = brush ? HINTS.brush : (HINTS[layer] ?? (zoom ? HINTS.zoom : ""));
  viewer.draw();
}

function protection({ strokes, size }) {
  if (!strokes.length) return null;
  const canvas = new OffscreenCanvas(...size), pen = canvas.getContext("2d");
  pen.fillStyle = "#fff";
  pen.fillRect(0, 0, ...size);
  paintStrokes(pen, strokes, "#000");
  return canvas.convertToBlob();
}

async function save(chosen, asArchive) {
  const options = { model: $("model").value, strength: settings().strength, upright: true }, files = [];
  $("error").textContent = "";
  try {
    for (const picture of chosen) {
      saving = [files.length, chosen.length];
      refresh();
      const response = await post("api/remove", { image: picture.file, within: await protection(picture), ...options });
      const name = decodeURIComponent(response.headers.get("Content-Disposition").split("UTF-8''")[1]);
      // Another name, so that saving beside the original cannot replace it.
      files.push(new File([await response.blob()], name.replace(/(\.[^.]*)$/, "-deglared$1")));
    }
    const file = asArchive ? await zip(files) : files[0];
    const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: file.name });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  } catch (error) {
    $("error").textContent = error.message;
  }
  saving = null;
  refresh();
}

$("add").onclick = () => $("files").click();
$("files").onchange = () => {
  add([...$("files").files]);
  $("files").value = "";
};
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  add([...event.dataTransfer.files]);
};
document.onpaste = (event) => add([...event.clipboardData.files]);
document.oninput = refresh;
$("model").onchange = previewWaiting;
$("undo").onclick = () => {
  current.strokes.pop();
  refresh();
};
$("save").onclick = () => save([current], false);
$("save-all").onclick = () => save(pictures.filter((picture) => !picture.error), true);

info = await (await fetch("api/info")).json();
$("model").append(...info.models.map((name) => new Option(name)));
refresh();
previewWaiting();
