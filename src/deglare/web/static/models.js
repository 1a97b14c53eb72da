// Offers and describes the server's models.

import { $, element } from "./dom.js";

export function listModels(catalog) {
  for (const { name, summary, terms, install } of catalog) {
    const title = install ? `${name} (not installed)` : name;
    $("model").append(Object.assign(new Option(title, name), { disabled: Boolean(install), title: install ?? summary }));
    $("models").append(element("dt", title), element("dd", summary));
    if (terms) $("models").append(element("dd", `Terms: ${terms}`));
    if (install) $("models").append(element("dd", `To get it, ${install.split(": ").at(-1)}, then restart the server.`, "install"));
  }
}
