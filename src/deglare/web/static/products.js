// The files that can be downloaded for one picture. `stem` is its path without a suffix, unique in the batch.

import { post, readForm } from "./api.js";

const suffixOf = (name) => name.match(/\.[^./]*$/)?.[0] ?? "";
// On Windows, a backslash in an archive would be a folder.
const plain = (path) => path.replaceAll("\\", "_");

export function uniqueStem(picture, taken) {
  const base = plain(picture.folder + (picture.file.name.replace(/\.[^.]*$/, "") || "image"));
  let stem = base;
  for (let copy = 2; taken.has(stem.toLowerCase()); copy++) stem = `${base}-${copy}`;
  taken.add(stem.toLowerCase());
  return stem;
}

export async function result(picture, { signal, inArchive }) {
  const { file: image, model, marks, strength } = picture;
  const read = async (reply) => ({ blob: await reply.blob(), headers: reply.headers });
  const { blob, headers } = await post("page/result", { image, model, marks, strength }, signal, read);
  const name = decodeURIComponent(headers.get("Content-Disposition").split("UTF-8''")[1]);
  picture.dropped = decodeURIComponent(headers.get("Dropped-Metadata") ?? "");
  // Another name, so that saving beside the original cannot replace it.
  return [new File([blob], (inArchive ? plain(picture.folder) : "") + name.replace(/(\.[^.]*)$/, "-deglared$1"))];
}

export async function masks({ file: image, model, marks }, { signal, stem }) {
  const { files } = await post("page/masks", { image, model, marks }, signal, readForm);
  return Object.entries(files).map(([folder, blob]) => new File([blob], `${folder}/${stem}.png`));
}

export async function labels({ file: image, marks }, { signal, stem }) {
  const { regions, photo } = (await post("page/labels", { image, marks }, signal, readForm)).files;
  return [
    new File([photo ?? image], `photos/${stem}${photo ? ".png" : suffixOf(image.name)}`),
    new File([regions], `labels/regions/${stem}.png`),
  ];
}
