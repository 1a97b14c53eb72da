// Turns the mouse, fingers and keys on the picture into strokes, clicks and moves of the view.

import { clamp } from "./camera.js";

// In CSS pixels: an arrow key's step, and how far a click may slip or miss its highlight.
const KEY_STEP = 12;
const SLACK = 5;
const WAYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const BRUSHES = ["remove", "protect"];

const pixel = ({ x, y }) => [Math.floor(x), Math.floor(y)];
const distance = (one, other) => Math.hypot(one.x - other.x, one.y - other.y);
const middle = (one, other) => ({ x: (one.x + other.x) / 2, y: (one.y + other.y) / 2 });

export class Gestures {
  // Where on the canvas each pressed pointer is, and where a press began that may yet be a click.
  #pointers = new Map();
  #tap = null;
  // After a second finger or with the middle button, a drag only moves the view.
  #panning = false;
  #viewer;
  #hooks;

  // `hooks.edited` hears of a mark or a click, `slid` of a dragged divider, and `zoomed` of a new scale.
  constructor(viewer, hooks) {
    this.#viewer = viewer;
    this.#hooks = hooks;
    const on = (type, handle) =>
      viewer.canvas.addEventListener(type, (event) => viewer.shown && (handle.call(this, event), viewer.draw()));
    on("pointerdown", this.#press);
    on("pointermove", this.#move);
    on("pointerup", this.#release);
    on("pointerleave", () => (viewer.cursor = null));
    on("wheel", this.#wheel);
    on("keydown", this.#key);
    // This also follows a cancelled touch, which must leave no stroke.
    viewer.canvas.onlostpointercapture = (event) => {
      this.#pointers.delete(event.pointerId);
      viewer.stroke = this.#tap = null;
      viewer.draw();
    };
  }

  // From CSS pixels to the picture's.
  #length(pixels) {
    return (pixels * devicePixelRatio) / this.#viewer.camera.scale;
  }

  #place(event) {
    const { left, top } = this.#viewer.canvas.getBoundingClientRect();
    return { x: (event.clientX - left) * devicePixelRatio, y: (event.clientY - top) * devicePixelRatio };
  }

  #strokeThrough(...points) {
    const { tool, size } = this.#viewer.settings();
    return { kind: tool, width: Math.max(1, Math.round(this.#length(size))), points: points.map(pixel) };
  }

  #add(mark) {
    const { picture } = this.#viewer.shown;
    picture.setMarks([...picture.marks, mark]);
    this.#hooks.edited();
  }

  #click(point) {
    const { picture, before } = this.#viewer.shown, [x, y] = pixel(point);
    if (x < 0 || y < 0 || x >= before.width || y >= before.height) return;
    picture.click({ x, y, reach: Math.round(this.#length(SLACK)) });
    this.#hooks.edited();
  }

  #press(event) {
    if (event.button > 1) return;
    const viewer = this.#viewer, place = this.#place(event), { tool } = viewer.settings();
    viewer.canvas.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, place);
    this.#panning = this.#pointers.size > 1 || event.button === 1;
    this.#tap = !this.#panning && tool === "click" ? place : null;
    viewer.stroke = !this.#panning && BRUSHES.includes(tool) ? this.#strokeThrough(viewer.camera.toPicture(place)) : null;
    this.#move(event);
  }

  #move(event) {
    const viewer = this.#viewer, { camera, stroke } = viewer, place = this.#place(event);
    const point = camera.toPicture(place), last = this.#pointers.get(event.pointerId);
    viewer.cursor = last && this.#panning ? null : point;
    if (!last) return;
    this.#pointers.set(event.pointerId, place);
    const other = [...this.#pointers.values()].find((each) => each !== place);
    if (this.#tap && distance(this.#tap, place) > SLACK * devicePixelRatio) this.#tap = null;
    if (other) {
      this.#drag(middle(last, other), middle(place, other));
      this.#magnify(Math.max(distance(place, other), 1) / Math.max(distance(last, other), 1), middle(last, other));
    } else if (stroke) {
      const [x, y] = stroke.points.at(-1);
      if (distance({ x, y }, point) > Math.max(1.5, stroke.width / 16)) stroke.points.push(pixel(point));
    } else if (this.#panning || camera.zoom !== null) this.#drag(last, place);
    else if (viewer.settings().tool === "look") this.#hooks.slid((point.x - camera.visible.left) / camera.visible.width);
  }

  #release(event) {
    const { stroke, camera } = this.#viewer, tap = this.#tap;
    this.#pointers.delete(event.pointerId);
    this.#viewer.stroke = this.#tap = null;
    if (stroke) this.#add(stroke);
    if (tap) this.#click(camera.toPicture(this.#place(event)));
  }

  #drag(from, to) {
    const { camera } = this.#viewer;
    camera.pan((from.x - to.x) / camera.scale, (from.y - to.y) / camera.scale);
  }

  #magnify(factor, place) {
    const { camera } = this.#viewer;
    camera.magnify(factor, camera.toPicture(place));
    this.#hooks.zoomed();
  }

  #wheel(event) {
    // A page that scrolls needs the plain wheel for that.
    if (!event.ctrlKey && document.documentElement.scrollHeight > innerHeight) return;
    event.preventDefault();
    this.#magnify(2 ** clamp(-event.deltaY / (event.ctrlKey ? 70 : 300), -0.5, 0.5), this.#place(event));
  }

  #key(event) {
    const viewer = this.#viewer, { camera } = viewer, { tool } = viewer.settings(), way = WAYS[event.key];
    const acts = tool !== "look" && [" ", "Enter"].includes(event.key);
    if (!(way || acts) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const [x, y] = (way ?? [0, 0]).map((sign) => sign * this.#length(KEY_STEP));
    if (tool === "look") return camera.pan(5 * x, 5 * y);
    const { width, height } = viewer.shown.before;
    const inside = (point) => ({ x: clamp(point.x, 0, width - 1), y: clamp(point.y, 0, height - 1) });
    const from = inside(viewer.cursor ?? camera.centre), to = inside({ x: from.x + x, y: from.y + y });
    viewer.cursor = to;
    camera.centre = to;
    if (BRUSHES.includes(tool) && (acts || event.shiftKey)) this.#add(this.#strokeThrough(from, to));
    else if (acts) this.#click(to);
  }
}
