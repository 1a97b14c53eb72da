// One picture of the batch: its settings, its marks with their history, and how far its preview has come.

export class Picture {
  // Each entry is a whole list of marks and is never changed, so lists can be compared by identity.
  #history = [[]];
  #place = 0;
  // Clicks whose highlight has not been looked up yet.
  clicks = [];
  preview = null;
  token = null;
  // The error that stops the preview, the one that stopped the last download, and what that download lacks.
  problem = null;
  saveProblem = null;
  dropped = "";
  cancelled = false;
  // A count of the user's changes, and what it was at the last download.
  edits = 0;
  savedAt = 0;

  // `folder` is empty or ends in a slash.
  constructor(file, folder, { model, strength }) {
    Object.assign(this, { file, folder, model, strength });
  }

  get name() {
    return this.folder + this.file.name;
  }

  get marks() {
    return this.#history[this.#place];
  }

  get canUndo() {
    return this.#place > 0 || this.clicks.length > 0;
  }

  get canRedo() {
    return this.#place < this.#history.length - 1;
  }

  get unsaved() {
    return this.edits !== this.savedAt;
  }

  get halted() {
    return this.cancelled || Boolean(this.problem);
  }

  // Whether the preview is yet to catch up with the model and the marks.
  get pending() {
    const { preview } = this;
    return !this.halted && (preview?.model !== this.model || preview.marks !== this.marks || this.clicks.length > 0);
  }

  // The share of pixels that change, or null while that is unknown.
  get share() {
    return this.preview && (this.strength ? this.preview.share : 0);
  }

  resume() {
    Object.assign(this, { problem: null, saveProblem: null, cancelled: false });
  }

  set({ model, strength }) {
    if (model !== this.model) this.resume();
    if (model !== this.model || strength !== this.strength) this.edits++;
    Object.assign(this, { model, strength });
  }

  setMarks(marks) {
    this.#history.splice(++this.#place, Infinity, marks);
    this.#edited();
  }

  click(click) {
    this.clicks.push(click);
    this.#edited();
  }

  undo() {
    if (!this.canUndo) return;
    if (!this.clicks.pop()) this.#place--;
    this.#edited();
  }

  redo() {
    if (!this.canRedo) return;
    this.#place++;
    this.#edited();
  }

  #edited() {
    this.resume();
    this.edits++;
  }
}
