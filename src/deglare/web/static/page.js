// Joins the parts of the page.

import { info } from "./api.js";
import { Batch } from "./batch.js";
import { pictureSettings, showControls, viewSettings } from "./controls.js";
import { $, onPress, tell, write } from "./dom.js";
import { Downloads } from "./downloads.js";
import { Gestures } from "./gestures.js";
import { onFiles } from "./intake.js";
import { Layers } from "./layers.js";
import { List, describe } from "./list.js";
import { listModels } from "./models.js";
import { Picture } from "./picture.js";
import { release } from "./previews.js";
import * as products from "./products.js";
import { Viewer } from "./viewer.js";

const INVITATION = $("notice").textContent;
const batch = new Batch(refresh), layers = new Layers(refresh);
const list = new List(batch), downloads = new Downloads(batch), viewer = new Viewer($("view"), viewSettings);
let catalog = [], toldProblem = null;

function refresh() {
  const { current } = batch;
  layers.show(current, viewSettings().layer);
  const error = layers.shown?.error, shown = error ? null : layers.shown;
  showControls(batch, downloads.progress, catalog);
  list.draw();
  $("notice").hidden = Boolean(shown);
  $("compare").hidden = !shown;
  write($("notice"), error ?? (current ? (current.halted ? describe(current) : "Working…") : INVITATION));
  $("view").ariaBusy = layers.loading || Boolean(current?.pending);
  // An older preview is still on show, so the notice cannot say it.
  if (shown && current.problem && current.problem !== toldProblem) tell((toldProblem = current.problem).message, true);
  viewer.show(shown);
}

function edit(change) {
  if (batch.current) change(batch.current);
  batch.update();
}

function slide(share) {
  $("split").value = share * 100;
  viewer.draw();
}

new Gestures(viewer, {
  edited: () => batch.update(),
  slid: slide,
  zoomed: () => ($("zoom").checked = viewer.camera.zoom === 1),
});

onFiles((found) => {
  const added = found.map(({ file, folder }) => new Picture(file, folder, pictureSettings()));
  batch.pictures = batch.pictures.concat(added);
  batch.current = added[0] ?? batch.current;
  batch.update();
});

document.oninput = ({ target }) => {
  if (target.id === "model" || target.id === "strength") batch.current?.set(pictureSettings());
  if (target.id === "zoom") viewer.camera.zoom = target.checked ? 1 : null;
  if (target.name === "tool") {
    batch.correcting = target.value !== "look";
    // A correction would not show on the half with the original.
    if (batch.correcting) slide(0);
  }
  batch.update();
};
document.onkeydown = (event) => {
  const key = event.key.toLowerCase();
  if (key === "escape") tell("");
  if (!(event.ctrlKey || event.metaKey) || event.altKey || !["z", "y"].includes(key)) return;
  event.preventDefault();
  edit((picture) => (key === "y" || event.shiftKey ? picture.redo() : picture.undo()));
};
$("controls").onsubmit = (event) => event.preventDefault();
onPress("undo", () => edit((picture) => picture.undo()));
onPress("redo", () => edit((picture) => picture.redo()));
onPress("apply-all", () => edit((current) => batch.pictures.forEach((picture) => picture.set(current))));
onPress("only-after", () => slide(0));
onPress("only-before", () => slide(1));
onPress("dismiss", () => tell(""));
onPress("cancel", () => {
  downloads.cancel();
  for (const picture of batch.pictures) picture.cancelled ||= picture.pending;
  batch.update();
});
onPress("save", () => downloads.save(products.result, [batch.current]));
onPress("save-all", () => downloads.save(products.result, batch.pictures, "deglared.zip"));
onPress("save-masks", () => downloads.save(products.masks, batch.pictures, "masks.zip"));
onPress("save-labels", () => downloads.save(products.labels, batch.pictures.filter(({ marks }) => marks.length), "labels.zip"));

addEventListener("beforeunload", (event) => {
  if (downloads.progress || batch.pictures.some((picture) => picture.unsaved)) event.preventDefault();
});
addEventListener("pagehide", () => batch.pictures.forEach(release));

refresh();
({ catalog } = await info);
listModels(catalog);
refresh();
