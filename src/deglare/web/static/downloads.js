// Saves a product of some pictures. One that fails is marked and counted, and does not stop the rest.

import { counted, tell } from "./dom.js";
import { result, uniqueStem } from "./products.js";
import { zip } from "./zip.js";

const MOST_NAMES = 5;

function offer(file) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: file.name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function report(saved, left, inArchive, areResults) {
  if (left.length && !inArchive) return tell((left[0].problem ?? left[0].saveProblem)?.message ?? "Cancelled.", true);
  const lines = [], lacking = saved.filter((picture) => areResults && picture.dropped);
  if (inArchive) lines.push(`Saved ${saved.length} of ${counted(saved.length + left.length, "picture")}.`);
  if (left.length) {
    const names = left.slice(0, MOST_NAMES).map((picture) => picture.name).join(", ");
    lines.push(`${left.length} left out: ${names}${left.length > MOST_NAMES ? " and more" : ""}. The list says why.`);
  }
  if (lacking.length && inArchive) lines.push(`Some metadata was dropped from ${lacking.length}: see the list.`);
  else if (lacking.length) lines.push(`Saved without ${lacking[0].dropped}.`);
  tell(lines.join(" "), left.length > 0);
}

export class Downloads {
  // { done, total } during a download.
  progress = null;
  #stop = null;
  #batch;

  constructor(batch) {
    this.#batch = batch;
  }

  cancel() {
    this.#stop?.abort();
  }

  // With no `archive` to name, `chosen` is one picture.
  async save(product, chosen, archive) {
    const batch = this.#batch, { signal } = (this.#stop = new AbortController()), inArchive = Boolean(archive);
    const files = [], saved = [], left = [], stems = new Set(), versions = new Map();
    tell("");
    for (const picture of chosen) {
      picture.saveProblem = null;
      // What failed for want of a server may work now.
      if (!inArchive || (picture.problem && !picture.problem.status)) picture.resume();
    }
    try {
      for (const [done, picture] of chosen.entries()) {
        this.progress = { done, total: chosen.length };
        batch.update();
        // So the file is of the model and the marks that the preview shows.
        await batch.settled(picture);
        signal.throwIfAborted();
        if (!batch.pictures.includes(picture)) continue;
        versions.set(picture, picture.edits);
        const made = await this.#attempt(product, picture, { signal, inArchive, stem: uniqueStem(picture, stems) });
        (made.length ? saved : left).push(picture);
        files.push(...made);
      }
      const file = files.length && (inArchive ? await zip(files, archive) : files[0]);
      signal.throwIfAborted();
      if (file) offer(file);
      report(saved, left, inArchive, product === result);
      if (product === result) for (const picture of saved) picture.savedAt = versions.get(picture);
    } catch (error) {
      tell(signal.aborted ? "The download was cancelled." : error.message, !signal.aborted);
    }
    this.progress = null;
    batch.update();
  }

  async #attempt(product, picture, options) {
    try {
      return picture.halted ? [] : await product(picture, options);
    } catch (error) {
      options.signal.throwIfAborted();
      picture.saveProblem = error;
      return [];
    }
  }
}
