// Brings a picture's preview up to date, a request at a time.
// A preview is never changed, only replaced. Its layers are patches, of which the first covers the picture.

import { post, readForm } from "./api.js";
import { tell } from "./dom.js";
import { topmostAt } from "./marks.js";

const LAYERS = ["specular", "mask", "clipped", "guessed"];
const GONE = 410;
const MOST_BYTES = 1e9;

// With `keep`, the server holds on to the picture, so that corrections are quick.
export async function advance(picture, keep, signal) {
  const { preview } = picture;
  if (!picture.token || preview.model !== picture.model || !preview.before) return open(picture, keep, signal);
  try {
    await (preview.marks === picture.marks ? pick : correct)(picture, signal);
  } catch (error) {
    // The server's copy may now be ahead of ours, so the next step starts afresh.
    if (!signal.aborted) release(picture);
    if (error.status !== GONE) throw error;
  }
}

export function release(picture) {
  if (!picture.token) return;
  const body = new URLSearchParams({ token: picture.token });
  fetch("page/forget", { method: "POST", body, keepalive: true }).catch(() => {});
  picture.token = null;
}

function patchesOf({ files, windows }) {
  return windows.map((window, number) => ({
    ...window,
    layers: Object.fromEntries(LAYERS.map((name) => [name, files[`${name}-${number}`]])),
  }));
}

async function open(picture, keep, signal) {
  release(picture);
  const { file: image, model, marks } = picture;
  const reply = await post("page/preview", { image, model, marks, keep }, signal, readForm);
  const { files: { before, thumbnail }, share } = reply;
  picture.preview = { model, marks, share, before, thumbnail, patches: patchesOf(reply) };
  picture.token = reply.token;
}

const covers = (outer, inner) =>
  outer.x <= inner.x &&
  outer.y <= inner.y &&
  outer.x + outer.width >= inner.x + inner.width &&
  outer.y + outer.height >= inner.y + inner.height;

async function correct(picture, signal) {
  const { token, marks, preview } = picture;
  const reply = await post("page/correct", { token, marks }, signal, readForm), fresh = patchesOf(reply);
  const seen = preview.patches.filter((patch) => !fresh.some((each) => covers(each, patch)));
  picture.preview = { ...preview, marks, share: reply.share, patches: [...seen, ...fresh] };
}

async function pick(picture, signal) {
  const [click] = picture.clicks, under = topmostAt(picture.marks, click);
  // A second click on a highlight takes the first one back.
  const takesBack = under?.width === 0;
  const mark = takesBack || (await post("page/pick", { token: picture.token, ...click }, signal, (reply) => reply.json()));
  if (picture.clicks[0] !== click) return;
  picture.clicks.shift();
  if (takesBack) picture.setMarks(picture.marks.filter((each) => each !== under));
  else if (mark) picture.setMarks([...picture.marks, mark]);
  else tell("No highlight stands out there. Paint it with the Remove brush.");
}

// Drops the layers that do not fit, from the end of `pictures`. They are made again when they are shown.
export function trim(pictures) {
  let room = MOST_BYTES;
  for (const [place, picture] of pictures.entries()) {
    const { preview } = picture;
    if (!preview?.before) continue;
    const blobs = [preview.before, ...preview.patches.flatMap((patch) => Object.values(patch.layers))];
    room -= blobs.reduce((sum, blob) => sum + blob.size, 0);
    if (room < 0 && place) picture.preview = { ...preview, before: null, patches: [] };
  }
}
