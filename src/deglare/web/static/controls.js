// Reads the controls, and shows the batch's state in them.

import { $, enable, write } from "./dom.js";

const HINTS = {
  look: "Drag the divider, or the picture once it is zoomed. The wheel or a pinch zooms.",
  click: "Click a highlight to take it out, or to give it back. Keys: arrows, then Space.",
  remove: "Paint over glare that was missed. Keys: arrows move, and Space paints.",
  protect: "Paint what must stay as it is. Keys: arrows move, and Space paints.",
  clipped: "Amber: the sensor saturated.",
  guessed: "Blue: filled in from around, and not recovered from the pixel.",
};

export const viewSettings = () => ({
  layer: $("controls").elements.layer.value,
  tool: $("controls").elements.tool.value,
  split: $("split").value / 100,
  size: Number($("size").value),
  strokes: $("strokes").checked,
});

export const pictureSettings = () => ({ model: $("model").value, strength: $("strength").value / 100 });

export function showControls({ pictures, current }, saving, catalog) {
  const { tool, layer } = viewSettings(), left = pictures.filter((picture) => picture.pending).length;
  if (current) {
    $("model").value = current.model;
    $("strength").value = Math.round(current.strength * 100);
  }
  write($("strength-shown"), ($("strength").ariaValueText = `${$("strength").value}%`));
  write($("model-summary"), catalog.find(({ name }) => name === $("model").value)?.summary ?? "");
  write($("hint"), [HINTS[tool], HINTS[layer] ?? ""].join(" ").trim());
  $("view").classList.toggle("pointing", tool !== "look");

  const { done, total } = saving ?? { done: pictures.length - left, total: pictures.length };
  $("batch").hidden = !pictures.length;
  $("progress").hidden = done === total;
  if (done) Object.assign($("progress"), { max: total, value: done });
  else $("progress").removeAttribute("value");
  write($("status"), done < total ? `${saving ? "Saving" : "Working on"} picture ${done + 1} of ${total}…` : "");

  for (const id of ["save", "save-all", "save-masks"]) enable(id, current && !saving);
  enable("save-labels", !saving && pictures.some((picture) => picture.marks.length));
  enable("undo", current?.canUndo);
  enable("redo", current?.canRedo);
  enable("apply-all", pictures.length > 1);
  enable("cancel", left || saving);
}
