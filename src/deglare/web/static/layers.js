// Decodes what the viewer draws. Bitmaps are large, so only those on show exist.

const TOO_LARGE = "This picture is too large for the browser to show. Download still works.";

export class Layers {
  // { picture, preview, layer, before, patches } with bitmaps, or { picture, preview, layer, error }.
  shown = null;
  #wanted = null;
  #bitmaps = new Map();
  #ready;

  constructor(ready) {
    this.#ready = ready;
  }

  get loading() {
    return this.shown !== this.#wanted;
  }

  // The last layers of the same picture stay on show until these are ready.
  async show(picture, layer) {
    const preview = picture?.preview?.before ? picture.preview : null;
    if (this.shown?.picture !== picture || !preview) this.shown = null;
    if (preview && this.#wanted?.preview === preview && this.#wanted.layer === layer) return;
    const wanted = (this.#wanted = preview && { picture, preview, layer }), name = layer === "result" ? "specular" : layer;
    const blobs = preview ? [preview.before, ...preview.patches.map((patch) => patch.layers[name])] : [];
    if (!preview) return this.#closeAllBut(blobs);
    try {
      const [before, ...bitmaps] = await Promise.all(blobs.map((blob) => this.#decoded(blob)));
      Object.assign(wanted, { before, patches: preview.patches.map(({ x, y }, at) => ({ x, y, bitmap: bitmaps[at] })) });
    } catch {
      wanted.error = TOO_LARGE;
    }
    if (wanted !== this.#wanted) return;
    this.shown = wanted;
    this.#closeAllBut(blobs);
    this.#ready();
  }

  #decoded(blob) {
    if (!this.#bitmaps.has(blob)) this.#bitmaps.set(blob, createImageBitmap(blob));
    return this.#bitmaps.get(blob);
  }

  #closeAllBut(blobs) {
    for (const [blob, bitmap] of this.#bitmaps) {
      if (blobs.includes(blob)) continue;
      this.#bitmaps.delete(blob);
      bitmap.then((each) => each.close(), () => {});
    }
  }
}
