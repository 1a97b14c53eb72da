// The pictures, and the order of work on them. The one on show never waits for another.

import { advance, release, trim } from "./previews.js";

export class Batch {
  pictures = [];
  current = null;
  // Whether a correcting tool is chosen. The server then gets the picture ready before the first stroke.
  correcting = false;
  #jobs = new Map();
  #waiters = [];
  #changed;

  constructor(changed) {
    this.#changed = changed;
  }

  isRunning(picture) {
    return this.#jobs.has(picture);
  }

  // `next` takes its place if it is on show.
  remove(picture, next) {
    this.pictures = this.pictures.filter((each) => each !== picture);
    if (picture === this.current) this.current = next ?? null;
    picture.cancelled = true;
    release(picture);
    this.update();
  }

  // Resolves once the preview has caught up or cannot.
  async settled(picture) {
    while (picture.pending) await new Promise((wake) => this.#waiters.push(wake));
  }

  // Call it after any change.
  update() {
    const { current } = this;
    for (const [picture, job] of this.#jobs) if (picture.halted || job.model !== picture.model) this.#stop(picture);
    // The server has two workers, so one job at most goes on behind the picture on show.
    const behind = [...this.#jobs.keys()].filter((picture) => picture !== current);
    behind.slice(1).forEach((picture) => this.#stop(picture));
    if (current && !this.isRunning(current) && this.#needsWork(current)) this.#start(current);
    const next = this.#jobs.size ? null : this.pictures.find((picture) => picture.pending);
    if (next) this.#start(next);
    for (const picture of this.pictures) {
      if (picture !== current && !picture.pending && !this.isRunning(picture)) release(picture);
    }
    this.#waiters.splice(0).forEach((wake) => wake());
    this.#changed();
  }

  #needsWork(picture) {
    return picture.pending || (!picture.halted && (!picture.preview.before || (this.correcting && !picture.token)));
  }

  async #start(picture) {
    const job = { model: picture.model, stop: new AbortController() }, { signal } = job.stop;
    this.#jobs.set(picture, job);
    try {
      await advance(picture, picture === this.current || picture.clicks.length > 0, signal);
    } catch (error) {
      if (!signal.aborted) picture.problem = error;
    }
    if (signal.aborted) return;
    this.#jobs.delete(picture);
    trim([this.current, ...this.pictures.filter((each) => each !== this.current)]);
    this.update();
  }

  #stop(picture) {
    this.#jobs.get(picture).stop.abort();
    this.#jobs.delete(picture);
    release(picture);
  }
}
