// Draws one picture's layers. Only the visible part is ever composed, so a slider answers at once at any size.

const TINTS = { mask: "#ff00a0", clipped: "#ffb000" };
const KEY_STEP = 12;

export function paintStrokes(pen, strokes, colour) {
  Object.assign(pen, { strokeStyle: colour, lineCap: "round", lineJoin: "round" });
  for (const { width, points } of strokes) {
    pen.lineWidth = width;
    pen.beginPath();
    // A stroke of no length would draw nothing.
    pen.moveTo(points[0].x - 0.01, points[0].y);
    for (const { x, y } of points) pen.lineTo(x, y);
    pen.stroke();
  }
}

export class Viewer {
  // `settings` gives the controls' values. `changed` hears of a new stroke, and `slid` of a dragged divider.
  constructor(canvas, settings, changed, slid) {
    Object.assign(this, { canvas, settings, changed, slid, scratch: new OffscreenCanvas(1, 1) });
    new ResizeObserver(() => this.draw()).observe(canvas);
    canvas.onpointerdown = (event) => this.#press(event);
    canvas.onpointermove = (event) => this.#move(event);
    canvas.onpointerup = canvas.onpointercancel = () => (this.last = null);
    canvas.onkeydown = (event) => this.#key(event);
  }

  show(layers, strokes) {
    if (this.strokes !== strokes) this.centre = this.cursor = null;
    Object.values(this.layers ?? {}).forEach((layer) => layer.close());
    Object.assign(this, { layers, strokes });
    this.draw();
  }

  draw() {
    const { canvas, layers } = this;
    canvas.width = Math.max(1, Math.round(canvas.clientWidth * devicePixelRatio));
    canvas.height = Math.max(1, Math.round(canvas.clientHeight * devicePixelRatio));
    if (!layers) return;
    const { layer, strength, split, brush, size } = this.settings();
    const pen = this.#placed(canvas.getContext("2d"));
    const { width, height } = layers.before;
    pen.drawImage(layers.before, 0, 0);

    pen.save();
    pen.beginPath();
    const divider = this.#visible().left + this.#visible().width * split;
    pen.rect(divider, 0, width - divider, height);
    pen.clip();
    const removal = !TINTS[layer];
    if (layer !== "result") {
      pen.fillStyle = removal ? "#000" : "#0009";
      pen.fillRect(0, 0, width, height);
    }
    pen.resetTransform();
    pen.globalAlpha = removal ? strength : 1;
    pen.globalCompositeOperation = layer === "result" ? "difference" : "lighter";
    pen.drawImage(this.#layer(removal ? layers.specular : layers[layer], TINTS[layer]), 0, 0);
    pen.restore();

    const line = devicePixelRatio / this.scale;
    pen.fillStyle = "#fff";
    if (split > 0 && split < 1) pen.fillRect(divider - line, 0, 2 * line, height);
    if (!brush) return;
    paintStrokes(pen, this.strokes, "#3ddc8455");
    if (!this.cursor) return;
    pen.beginPath();
    pen.arc(this.cursor.x, this.cursor.y, (size * line) / 2, 0, 2 * Math.PI);
    Object.assign(pen, { strokeStyle: "#fff", lineWidth: line });
    pen.stroke();
  }

  #layer(bitmap, tint) {
    Object.assign(this.scratch, { width: this.canvas.width, height: this.canvas.height });
    const pen = this.#placed(this.scratch.getContext("2d"));
    pen.drawImage(bitmap, 0, 0);
    pen.globalCompositeOperation = tint ? "multiply" : "destination-out";
    pen.fillStyle = tint;
    if (tint) pen.fillRect(0, 0, bitmap.width, bitmap.height);
    else paintStrokes(pen, this.strokes, "#000");
    return this.scratch;
  }

  // Sets the pen to the picture's own pixels. At 100%, each is one pixel of the screen.
  #placed(pen) {
    const { canvas } = this, { width, height } = this.layers.before;
    this.scale = this.settings().zoom ? 1 : Math.min(canvas.width / width, canvas.height / height);
    const within = (value, room, side) =>
      room >= side ? side / 2 : Math.min(Math.max(value ?? side / 2, room / 2), side - room / 2);
    this.centre = {
      x: within(this.centre?.x, canvas.width / this.scale, width),
      y: within(this.centre?.y, canvas.height / this.scale, height),
    };
    this.corner = {
      x: Math.round(canvas.width / 2 - this.centre.x * this.scale),
      y: Math.round(canvas.height / 2 - this.centre.y * this.scale),
    };
    pen.setTransform(this.scale, 0, 0, this.scale, this.corner.x, this.corner.y);
    return pen;
  }

  #visible() {
    const width = Math.min(this.layers.before.width, this.canvas.width / this.scale);
    return { left: this.centre.x - width / 2, width };
  }

  #point(event) {
    const along = (offset, corner) => (offset * devicePixelRatio - corner) / this.scale;
    return { x: along(event.offsetX, this.corner.x), y: along(event.offsetY, this.corner.y) };
  }

  #startStroke(point) {
    this.strokes.push({ width: (this.settings().size * devicePixelRatio) / this.scale, points: [point] });
    this.changed();
  }

  #press(event) {
    if (!this.layers || event.button) return;
    this.canvas.setPointerCapture(event.pointerId);
    this.last = this.#point(event);
    if (this.settings().brush) this.#startStroke(this.last);
    this.#move(event);
  }

  #move(event) {
    const { brush, zoom } = this.settings();
    if (!this.layers || !(brush || this.last)) return;
    const point = this.#point(event), { left, width } = this.#visible();
    if (brush) this.cursor = point;
    if (brush && this.last) this.strokes.at(-1)?.points.push(point);
    if (!brush && zoom) this.#pan(this.last.x - point.x, this.last.y - point.y);
    if (!brush && !zoom) this.slid((point.x - left) / width);
    this.draw();
  }

  #pan(x, y) {
    this.centre = { x: this.centre.x + x, y: this.centre.y + y };
  }

  #key(event) {
    const way = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    const { brush } = this.settings(), paints = brush && [" ", "Enter"].includes(event.key);
    if (!this.layers || !(way || paints)) return;
    event.preventDefault();
    const [x, y] = (way ?? [0, 0]).map((sign) => (sign * KEY_STEP * devicePixelRatio) / this.scale);
    const from = this.cursor ?? this.centre;
    if (brush) this.cursor = { x: from.x + x, y: from.y + y };
    if (paints || (brush && event.shiftKey)) this.#startStroke(this.cursor);
    this.#pan(x * (brush ? 1 : 5), y * (brush ? 1 : 5));
    this.draw();
  }
}
