// A mark is { kind: "remove" or "protect", width, points: [[x, y], ...] }, in pixels of the upright picture.
// With a width of 0 it is an outline to fill, as a click makes it.

export const COLOURS = { remove: "#ff5a3c", protect: "#3ddc84" };
const probe = new OffscreenCanvas(1, 1).getContext("2d");

function trace(pen, { width, points }) {
  Object.assign(pen, { lineWidth: width || 1, lineCap: "round", lineJoin: "round" });
  pen.beginPath();
  // A stroke of no length would draw nothing.
  pen.moveTo(points[0][0] + 0.49, points[0][1] + 0.5);
  for (const [x, y] of points) pen.lineTo(x + 0.5, y + 0.5);
  if (!width) pen.closePath();
}

export function paint(pen, marks) {
  for (const mark of marks) {
    pen.strokeStyle = pen.fillStyle = COLOURS[mark.kind];
    trace(pen, mark);
    pen.stroke();
    if (!mark.width) pen.fill();
  }
}

export function topmostAt(marks, { x, y }) {
  return marks.findLast((mark) => {
    trace(probe, mark);
    return probe.isPointInStroke(x + 0.5, y + 0.5) || (!mark.width && probe.isPointInPath(x + 0.5, y + 0.5));
  });
}
