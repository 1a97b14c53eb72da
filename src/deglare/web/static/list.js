// The list of pictures: a row for each, with its thumbnail and its state.

import { $, write } from "./dom.js";

export function describe(picture, running) {
  const problem = picture.problem ?? picture.saveProblem, { share } = picture;
  if (picture.cancelled) return "Cancelled";
  if (problem) return problem.message;
  if (picture.pending) return running ? "Working…" : "Waiting";
  if (!share) return "Nothing changed";
  return `${share < 0.001 ? "Under 0.1" : (share * 100).toFixed(1)}% changed`;
}

export class List {
  #rows = new Map();
  #order = [];
  #batch;

  constructor(batch) {
    this.#batch = batch;
  }

  draw() {
    const { pictures } = this.#batch, focused = document.activeElement;
    const rank = (picture) => ($("by-change").checked ? (picture.share ?? -1) : 0);
    this.#order = pictures.toSorted((one, other) => rank(other) - rank(one));
    let next = $("list").firstElementChild;
    for (const picture of this.#order) {
      const row = this.#rows.get(picture) ?? this.#make(picture);
      this.#fill(row, picture);
      if (row.item === next) next = next.nextElementSibling;
      else $("list").insertBefore(row.item, next);
    }
    // Moving or hiding a button takes its focus away.
    if (!$("list").contains(focused)) return;
    const heir = focused.hidden ? focused.parentNode.querySelector(".open") : focused;
    if (heir !== document.activeElement) heir.focus({ preventScroll: true });
  }

  #make(picture) {
    const item = $("row").content.firstElementChild.cloneNode(true), batch = this.#batch;
    const parts = ["open", "drop", "halt", "state", "settings"].map((name) => [name, item.querySelector(`.${name}`)]);
    const row = { item, ...Object.fromEntries(parts) };
    item.querySelector("b").textContent = picture.name;
    row.drop.ariaLabel = row.drop.title = `Remove ${picture.name} from the list`;
    row.open.onclick = () => {
      batch.current = picture;
      batch.update();
    };
    row.halt.onclick = () => {
      if (picture.halted) picture.resume();
      else picture.cancelled = true;
      batch.update();
    };
    row.drop.onclick = () => this.#remove(picture);
    this.#rows.set(picture, row);
    return row;
  }

  #remove(picture) {
    if (picture.unsaved && picture.marks.length && !confirm(`Remove ${picture.name} and lose its strokes?`)) return;
    const place = this.#order.indexOf(picture), next = this.#order[place + 1] ?? this.#order[place - 1];
    this.#rows.get(picture).item.remove();
    this.#rows.delete(picture);
    this.#batch.remove(picture, next);
    (next ? this.#rows.get(next).open : $("add")).focus();
  }

  #fill(row, picture) {
    const action = picture.halted ? "Retry" : "Cancel", dropped = picture.dropped && `. Saved without ${picture.dropped}`;
    write(row.state, describe(picture, this.#batch.isRunning(picture)));
    write(row.settings, `${picture.model} at ${Math.round(picture.strength * 100)}%${dropped}`);
    write(row.halt, action);
    row.halt.ariaLabel = `${action} ${picture.name}`;
    row.halt.hidden = !picture.halted && !picture.pending;
    row.item.classList.toggle("failed", Boolean(picture.problem ?? picture.saveProblem));
    row.open.ariaCurrent = picture === this.#batch.current;
    if (picture.preview && !row.hasThumbnail) this.#drawThumbnail(row, picture.preview.thumbnail);
  }

  async #drawThumbnail(row, blob) {
    row.hasThumbnail = true;
    const canvas = row.item.querySelector("canvas"), bitmap = await createImageBitmap(blob);
    canvas.getContext("2d").drawImage(bitmap, (canvas.width - bitmap.width) >> 1, (canvas.height - bitmap.height) >> 1);
    bitmap.close();
  }
}
