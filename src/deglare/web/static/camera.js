// Which part of the picture the canvas shows. Places on the canvas are in device pixels.

const MOST_ZOOM = 16;

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export class Camera {
  // Device pixels for each of the picture's, or null to fit it in.
  zoom = null;
  centre = null;

  aim(canvas, { width, height }) {
    this.fitted = Math.min(canvas.width / width, canvas.height / height);
    const scale = this.zoom ?? this.fitted;
    const along = (middle, length, side) => {
      const room = Math.min(length / scale, side), centre = clamp(middle ?? side / 2, room / 2, side - room / 2);
      return { centre, room, corner: Math.round(length / 2 - centre * scale) };
    };
    const x = along(this.centre?.x, canvas.width, width), y = along(this.centre?.y, canvas.height, height);
    Object.assign(this, {
      scale,
      centre: { x: x.centre, y: y.centre },
      corner: { x: x.corner, y: y.corner },
      visible: { left: x.centre - x.room / 2, top: y.centre - y.room / 2, width: x.room, height: y.room },
    });
  }

  // Sets the pen to the picture's own pixels.
  placed(pen) {
    pen.setTransform(this.scale, 0, 0, this.scale, this.corner.x, this.corner.y);
    pen.imageSmoothingEnabled = this.zoom === null || this.scale < 2;
    return pen;
  }

  toPicture({ x, y }) {
    return { x: (x - this.corner.x) / this.scale, y: (y - this.corner.y) / this.scale };
  }

  toCanvas({ x, y }) {
    return { x: x * this.scale + this.corner.x, y: y * this.scale + this.corner.y };
  }

  pan(x, y) {
    this.centre = { x: this.centre.x + x, y: this.centre.y + y };
  }

  // The picture's point `fixed` stays where it is.
  magnify(factor, fixed) {
    const scale = clamp(this.scale * factor, this.fitted, Math.max(MOST_ZOOM, this.fitted)), kept = 1 - this.scale / scale;
    this.pan((fixed.x - this.centre.x) * kept, (fixed.y - this.centre.y) * kept);
    this.zoom = scale > this.fitted ? scale : null;
  }
}
