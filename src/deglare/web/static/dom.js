// Small helpers for the document. Names and messages reach it only as text.

export const $ = (id) => document.getElementById(id);

export function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

// Writing the same words again would make a screen reader repeat them.
export function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// A button that is really disabled loses the focus, and a keyboard user their place.
export function enable(id, enabled) {
  $(id).setAttribute("aria-disabled", !enabled);
}

export function onPress(id, action) {
  $(id).onclick = () => $(id).getAttribute("aria-disabled") !== "true" && action();
}

export function tell(text, failed = false) {
  if (!text && document.activeElement === $("dismiss")) $("view").focus({ preventScroll: true });
  $("message").textContent = text;
  $("dismiss").hidden = !text;
  $("toast").classList.toggle("failed", failed);
}

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
