// From chosen, dropped or pasted files and folders to a list of { file, folder }.

import { info } from "./api.js";
import { $, counted, tell } from "./dom.js";

const promised = (call) => new Promise((resolve, reject) => call(resolve, reject));
const isHidden = (name) => name.startsWith(".");

// What cannot be read is listed with no file, so that it is counted.
async function walk(entry, folder) {
  try {
    if (entry.isFile) return [{ file: await promised(entry.file.bind(entry)), folder }];
    const reader = entry.createReader(), found = [];
    // A reader gives a hundred entries at a time.
    for (let some; (some = await promised(reader.readEntries.bind(reader))).length; ) {
      for (const each of some) if (!isHidden(each.name)) found.push(await walk(each, `${folder}${entry.name}/`));
    }
    return found.flat();
  } catch {
    return [{ file: null, folder }];
  }
}

function fromTransfer({ items }) {
  // The items can be read only during the event.
  const found = [...items].filter((item) => item.kind === "file").map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? walk(entry, "") : [{ file: item.getAsFile(), folder: "" }];
  });
  return Promise.all(found).then((lists) => lists.flat());
}

function fromInput(input) {
  const found = [...input.files].map((file) => ({ file, folder: file.webkitRelativePath.replace(/[^/]*$/, "") }));
  input.value = "";
  return found.filter(({ file }) => !file.webkitRelativePath.split("/").slice(1).some(isHidden));
}

export function onFiles(add) {
  async function take(found) {
    const { suffixes } = await info, path = ({ file, folder }) => folder + file.name;
    const loose = found.filter(({ file, folder }) => file && !folder);
    const nested = found.filter(({ file, folder }) => folder && suffixes.some((end) => file?.name.toLowerCase().endsWith(end)));
    nested.sort((one, other) => path(one).localeCompare(path(other), undefined, { numeric: true }));
    const passed = found.length - loose.length - nested.length;
    tell(passed ? `Passed over ${counted(passed, "file")} that deglare cannot read as a picture.` : "");
    add([...loose, ...nested]);
  }
  for (const [button, input] of [["add", $("files")], ["add-folder", $("folder")]]) {
    $(button).onclick = () => input.click();
    input.onchange = () => take(fromInput(input));
  }
  document.ondragover = (event) => event.preventDefault();
  document.ondrop = (event) => {
    event.preventDefault();
    fromTransfer(event.dataTransfer).then(take);
  };
  document.onpaste = (event) => fromTransfer(event.clipboardData).then(take);
}
