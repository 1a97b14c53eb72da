// Draws one picture's layers. Only the visible part is ever composed, so a slider answers at once at any size.

import { Camera } from "./camera.js";
import { $, write } from "./dom.js";
import { paint } from "./marks.js";

const TINTS = { mask: "#ff00a0", clipped: "#ffb000", guessed: "#00c8ff" };
const TITLES = { result: "After", specular: "Specular layer", mask: "Mask", clipped: "Clipped", guessed: "Guessed" };
const TAG_ROOM = 70;

export class Viewer {
  camera = new Camera();
  // What `Layers` has decoded, the stroke that is being drawn, and the brush's place in the picture.
  shown = null;
  stroke = null;
  cursor = null;
  #scratch = new OffscreenCanvas(1, 1);

  // `settings` gives the controls' values.
  constructor(canvas, settings) {
    Object.assign(this, { canvas, settings });
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  show(shown) {
    if (shown?.picture !== this.shown?.picture) this.camera.centre = this.cursor = this.stroke = null;
    this.shown = shown;
    this.draw();
  }

  draw() {
    const { canvas, camera, shown } = this;
    canvas.width = Math.max(1, Math.round(canvas.clientWidth * devicePixelRatio));
    canvas.height = Math.max(1, Math.round(canvas.clientHeight * devicePixelRatio));
    $("before-tag").hidden = $("after-tag").hidden = true;
    if (!shown) return;
    camera.aim(canvas, shown.before);
    const { split, strokes, tool, size } = this.settings();
    const pen = camera.placed(canvas.getContext("2d")), line = devicePixelRatio / camera.scale;
    const divider = camera.visible.left + camera.visible.width * split, drawing = this.stroke ? [this.stroke] : [];
    pen.drawImage(shown.before, 0, 0);
    this.#drawAfter(pen, divider, [...shown.picture.marks, ...drawing]);
    const marks = [...(strokes ? shown.picture.marks : []), ...drawing];
    if (marks.length) this.#overlay(pen, 0.35, "source-over", (sheet) => paint(sheet, marks));
    pen.fillStyle = "#fff";
    if (split > 0 && split < 1) pen.fillRect(divider - line, 0, 2 * line, shown.before.height);
    this.#placeTags(split);
    if (tool === "look" || !this.cursor) return;
    pen.beginPath();
    pen.arc(this.cursor.x, this.cursor.y, (tool === "click" ? 6 : size / 2) * line, 0, 2 * Math.PI);
    // In two colours, to be seen on glare as well.
    for (const [strokeStyle, lineWidth] of [["#000", 3 * line], ["#fff", line]]) {
      Object.assign(pen, { strokeStyle, lineWidth }).stroke();
    }
  }

  #drawAfter(pen, divider, marks) {
    const { layer, patches, picture, preview, before: { width, height } } = this.shown, tint = TINTS[layer];
    pen.save();
    pen.beginPath();
    pen.rect(divider, 0, width - divider, height);
    pen.clip();
    pen.fillStyle = tint ? "#0009" : "#000";
    if (layer !== "result") pen.fillRect(0, 0, width, height);
    this.#overlay(pen, tint ? 1 : picture.strength, layer === "result" ? "difference" : "lighter", (sheet) => {
      for (const { bitmap, x, y } of patches) sheet.drawImage(bitmap, x, y);
      sheet.globalCompositeOperation = tint ? "multiply" : "destination-out";
      if (tint) return Object.assign(sheet, { fillStyle: tint }).fillRect(0, 0, width, height);
      // Protection needs no network, so it shows before the server has heard of it.
      const known = new Set(preview.marks);
      paint(sheet, marks.filter((mark) => mark.kind === "protect" && !known.has(mark)));
    });
    pen.restore();
  }

  // Lays what `fill` draws over the canvas as one sheet.
  #overlay(pen, globalAlpha, globalCompositeOperation, fill) {
    Object.assign(this.#scratch, { width: this.canvas.width, height: this.canvas.height });
    fill(this.camera.placed(this.#scratch.getContext("2d")));
    pen.save();
    pen.resetTransform();
    Object.assign(pen, { globalAlpha, globalCompositeOperation }).drawImage(this.#scratch, 0, 0);
    pen.restore();
  }

  #placeTags(split) {
    const { camera } = this, corner = camera.toCanvas({ x: camera.visible.left, y: camera.visible.top });
    const [left, top, width] = [corner.x, corner.y, camera.visible.width * camera.scale].map((each) => each / devicePixelRatio);
    write($("after-tag"), TITLES[this.shown.layer]);
    $("before-tag").hidden = split < 1 && width * split < TAG_ROOM;
    $("after-tag").hidden = split > 0 && width * (1 - split) < TAG_ROOM;
    Object.assign($("before-tag").style, { top: `${top}px`, left: `${left}px` });
    Object.assign($("after-tag").style, { top: `${top}px`, right: `${this.canvas.clientWidth - left - width}px` });
  }
}
