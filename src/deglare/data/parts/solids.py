"""Seeded machine parts as solids. Each family's axis is z."""

import math
from collections.abc import Callable

import numpy as np
from manifold3d import CrossSection, Manifold
from numpy.random import Generator

SEGMENTS = 64


def _rod(height: float, radius: float, sides: int = SEGMENTS) -> Manifold:
    return Manifold.cylinder(height, radius, radius, sides, True)


def _around(solid: Manifold, count: int, radius: float) -> Manifold:
    copies = (solid.translate((radius, 0, 0)).rotate((0, 0, 360 * n / count)) for n in range(count))
    return sum(copies, Manifold())


def _turned(profile: list[tuple[float, float]]) -> Manifold:
    """A lathe's work: (radius, z) corners, anticlockwise."""
    return CrossSection([profile]).revolve(SEGMENTS)


def _chamfered(height: float, outer: float, inner: float = 0) -> Manifold:
    top, edge = height / 2, min(height, outer - inner) * 0.15
    side = [(outer - edge, -top), (outer, edge - top), (outer, top - edge), (outer - edge, top)]
    return _turned([(inner, -top), *side, (inner, top)])


def _toothed(teeth: int, root: float, tip: float) -> CrossSection:
    outline = [
        (
            radius * math.cos(math.tau * (tooth + phase) / teeth),
            radius * math.sin(math.tau * (tooth + phase) / teeth),
        )
        for tooth in range(teeth)
        for phase, radius in ((0, root), (0.15, tip), (0.45, tip), (0.6, root))
    ]
    return CrossSection([outline])


def gear(rng: Generator) -> Manifold:
    height, bore = rng.uniform(0.15, 0.5), rng.uniform(0.12, 0.22)
    teeth = _toothed(int(rng.integers(12, 36)), rng.uniform(0.84, 0.92), 1)
    wheel = teeth.extrude(height, 4, rng.choice([0, 12, -18])).translate((0, 0, -height / 2))
    holes = _around(_rod(3, rng.uniform(0.08, 0.14)), int(rng.integers(3, 7)), 0.58)
    keyway = Manifold.cube((0.1, 0.08, 3), True).translate((bore, 0, 0))
    return wheel + _chamfered(height + rng.uniform(0.1, 0.4), bore + 0.15) - holes - _rod(3, bore) - keyway


def flange(rng: Generator) -> Manifold:
    bore, neck = rng.uniform(0.2, 0.42), rng.uniform(0.3, 0.9)
    pipe = _turned([(0, 0), (bore + 0.22, 0), (bore + 0.1, neck * 0.6), (bore + 0.1, neck), (0, neck)])
    holes = _around(_rod(3, rng.uniform(0.06, 0.09)), int(rng.choice([4, 6, 8, 12])), 0.82)
    return _chamfered(rng.uniform(0.12, 0.28), 1) + pipe - holes - _rod(3, bore)


def bolt(rng: Generator) -> Manifold:
    length, radius = rng.uniform(1, 2), rng.uniform(0.22, 0.34)
    turns = int(rng.integers(6, 12))
    # An off-centre circle, twisted as it rises, leaves a thread.
    thread = (
        CrossSection.circle(radius * 0.9, 32)
        .translate((radius * 0.1, 0))
        .extrude(length * 0.7, turns * 16, turns * 360)
    )
    head = _rod(radius * 1.3, radius * 1.9, int(rng.choice([6, SEGMENTS]))) ^ _chamfered(
        radius * 1.3, radius * 1.9
    )
    socket = _rod(radius, radius * 0.9, 6).translate((0, 0, -radius * 0.6))
    return (
        head
        - socket
        + Manifold.cylinder(length * 0.32, radius, radius, SEGMENTS)
        + thread.translate((0, 0, length * 0.3))
    )


def nut(rng: Generator) -> Manifold:
    height = rng.uniform(0.5, 1)
    body = _rod(height, 1, int(rng.choice([4, 6, 6, 8]))) ^ Manifold.sphere(
        math.hypot(0.85, height / 2), SEGMENTS
    )
    collar = _chamfered(0.14, rng.uniform(0.8, 1.25)).translate((0, 0, -height / 2))
    return body + collar - _rod(3, rng.uniform(0.35, 0.55))


def bracket(rng: Generator) -> Manifold:
    width, thickness, bend = rng.uniform(0.8, 1.6), rng.uniform(0.08, 0.18), rng.uniform(0.25, 0.45)
    reach, rise = rng.uniform(1, 1.8, 2)
    outer = CrossSection.square((9, 9)).translate((bend, bend)).offset(bend, quality=SEGMENTS)
    sheet = (outer - outer.offset(-thickness, quality=SEGMENTS)) ^ CrossSection.square((reach, rise))
    hole = _rod(1, rng.uniform(0.08, 0.16))
    body = sheet.extrude(width)
    for level in np.linspace(0, width, int(rng.integers(3, 5)))[1:-1]:
        body -= hole.rotate((90, 0, 0)).translate((reach * 0.72, 0, level))
        body -= hole.rotate((0, 90, 0)).translate((0, rise * 0.72, level))
    return body


def shaft(rng: Generator) -> Manifold:
    body, top = Manifold(), 0.0
    for _ in range(rng.integers(3, 6)):
        length, radius = rng.uniform(0.25, 0.7), rng.uniform(0.2, 0.5)
        splined = rng.random() < 0.25
        step = _toothed(12, radius * 0.85, radius).extrude(length) if splined else _chamfered(length, radius)
        body += step.translate((0, 0, top if splined else top + length / 2))
        top += length - 0.01
    return body


def bearing(rng: Generator) -> Manifold:
    height, bore = rng.uniform(0.3, 0.5), rng.uniform(0.3, 0.45)
    track, ball = (bore + 1) / 2, (1 - bore) / 2 - 0.11
    roller = Manifold.sphere(ball, 32) if rng.random() < 0.65 else _chamfered(height * 0.85, ball)
    rollers = _around(roller, int(math.pi * track / ball * rng.uniform(0.7, 0.95)), track)
    return _chamfered(height, 1, 0.87) + _chamfered(height, bore + 0.13, bore) + rollers


def pulley(rng: Generator) -> Manifold:
    grooves, pitch, depth = int(rng.integers(1, 4)), rng.uniform(0.22, 0.34), rng.uniform(0.12, 0.25)
    rim = [
        (radius, (groove + phase) * pitch)
        for groove in range(grooves)
        for phase, radius in ((0, 1), (0.15, 1), (0.5, 1 - depth), (0.85, 1))
    ]
    top, bore = grooves * pitch, rng.uniform(0.1, 0.2)
    face = [(1, top), (0.68, top), (0.55, top * 0.6), (bore + 0.15, top * 0.6), (bore + 0.15, top + 0.15)]
    return _turned([(bore, 0), *rim, *face, (bore, top + 0.15)])


def elbow(rng: Generator) -> Manifold:
    radius, angle = rng.uniform(0.3, 0.5), rng.uniform(60, 130)
    wall = (CrossSection.circle(radius, SEGMENTS) - CrossSection.circle(radius * 0.8, SEGMENTS)).translate(
        (1, 0)
    )
    collar = _chamfered(rng.uniform(0.15, 0.35), radius * rng.uniform(1.15, 1.5), radius * 0.8)
    end = collar.rotate((90, 0, 0)).translate((1, 0, 0))
    return wall.revolve(SEGMENTS, angle) + end + end.rotate((0, 0, angle))


def housing(rng: Generator) -> Manifold:
    length, breadth, dome = rng.uniform(1.3, 1.9), rng.uniform(1.1, 1.5), rng.uniform(0.5, 0.68)
    plate = (
        CrossSection.square((length, breadth), True).offset(0.2, quality=32).extrude(rng.uniform(0.12, 0.35))
    )
    body = plate + Manifold.sphere(dome, SEGMENTS).scale((1, 1, rng.uniform(0.8, 1.5))).trim_by_plane(
        (0, 0, 1), 0
    )
    for x, y in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
        body -= _rod(2, 0.08).translate((x * length / 2, y * breadth / 2, 0))
    return body - _rod(3, rng.uniform(0.08, 0.3))


FAMILIES: tuple[Callable[[Generator], Manifold], ...] = (
    *(gear, flange, bolt, bracket, shaft),
    *(bearing, nut, pulley, elbow, housing),
)


def make_solid(number: int, rng: Generator) -> Manifold:
    """A part of the family that `number` falls on, centred and scaled into the unit ball."""
    solid = FAMILIES[number % len(FAMILIES)](rng)
    points = np.asarray(solid.to_mesh().vert_properties)[:, :3]
    centre = (points.min(0) + points.max(0)) / 2
    scale = 1 / float(np.linalg.norm(points - centre, axis=1).max())
    return solid.translate(tuple(-centre)).scale((scale, scale, scale))
