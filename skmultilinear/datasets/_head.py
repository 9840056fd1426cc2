"""A random 3D head: a stack of horizontal contours, with an albedo at each point."""

from dataclasses import dataclass

import numpy as np

from skmultilinear._backend import Array

# How far the mouth's corners rise, the mouth opens, and the brows rise.
EXPRESSIONS = {
    "neutral": (0.0, 0.0, 0.0),
    "smile": (1.0, 0.4, 0.1),
    "frown": (-0.8, 0.0, -0.7),
    "surprise": (-0.1, 1.0, 1.0),
}

# The mean and the standard deviation of each trait. The head's half height is 1.
TRAITS = {
    "width": (0.69, 0.025),
    "depth": (0.78, 0.025),
    "jaw": (0.38, 0.05),
    "chin": (-0.92, 0.025),
    "cheeks": (0.05, 0.02),
    "nose_tip": (-0.24, 0.025),
    "nose_length": (0.19, 0.03),
    "nose_width": (0.085, 0.01),
    "eye_x": (0.27, 0.015),
    "eye_y": (0.12, 0.02),
    "eye_size": (0.115, 0.008),
    "brow_gap": (0.15, 0.015),
    "brow_width": (0.032, 0.006),
    "mouth_y": (-0.53, 0.02),
    "mouth_width": (0.21, 0.02),
    "lips": (0.05, 0.008),
    "hairline": (0.64, 0.05),
    "skin": (0.70, 0.05),
    "hair": (0.24, 0.05),
    "stubble": (0.05, 0.08),
}


@dataclass(frozen=True)
class Surface:
    """Points (x right, y up, z towards the camera) and normals, (3, rows, angles), and albedo."""

    points: Array
    normals: Array
    albedo: Array


class Head:
    """One person's traits."""

    def __init__(self, rng: np.random.Generator) -> None:
        draws = np.clip(rng.normal(size=len(TRAITS)), -2.5, 2.5)
        self.traits = {k: m + s * d for (k, (m, s)), d in zip(TRAITS.items(), draws, strict=True)}
        self.mottling = rng.normal(size=(8, 8))

    def surface(self, heights: Array, expression: str) -> Surface:
        """The closed contour at each height."""
        y, angle = heights[:, None], np.linspace(-np.pi, np.pi, 241)
        x, z = self._skull(y, angle)
        front = _step(np.cos(angle) - 0.2, 0.08)
        relief, albedo = self._face(np.abs(x), y, *EXPRESSIONS[expression])
        z = z + front * relief - 0.06  # the axis of the turn keeps the nose in the frame
        x = x + np.sign(angle) * 0.08 * _bump((np.abs(angle) - 1.68) / 0.1, (y + 0.02) / 0.17)
        points = np.stack(np.broadcast_arrays(x, y, z))
        normals = np.cross(np.gradient(points, axis=1), np.gradient(points, axis=2), axis=0)
        normals /= np.linalg.norm(normals, axis=0) + 1e-12
        return Surface(points, normals, self._hair(y, angle, 1 + front * (albedo - 1)))

    def _skull(self, y: Array, angle: Array) -> tuple[Array, Array]:
        t = self.traits
        dome = np.sqrt(np.clip(1 - (np.maximum(y - 0.25, 0) / 0.8) ** 2, 0, 1))
        lower = (np.maximum(-y, 0) / -t["chin"]) ** 2.5
        above_chin = _step(y - t["chin"], 0.025)
        width = np.maximum(t["width"] * dome * (1 - t["jaw"] * lower) * above_chin, 0.38 * (y < 0))
        front = 0.18 + (t["depth"] * (1 - 0.12 * lower) - 0.18) * above_chin
        back = -0.55 - 0.3 * _step(y + 0.35, 0.12)
        middle, depth = dome * (front + back) / 2, dome * (front - back) / 2
        return width * np.sin(angle), middle + depth * np.cos(angle)

    def _face(
        self, x: Array, y: Array, smile: float, gape: float, raised: float
    ) -> tuple[Array, Array]:
        """The relief and the relative albedo of one half of the face."""
        t = self.traits
        eye_x, eye_y, nose_y = x - t["eye_x"], y - t["eye_y"], y - t["nose_tip"]
        brow_y = eye_y - t["brow_gap"] - 0.05 * raised + 1.2 * (eye_x - 0.02) ** 2
        mouth_x = x / (t["mouth_width"] * (1 + 0.2 * smile - 0.2 * gape))
        mouth_y = y - t["mouth_y"] - 0.06 * smile * (np.minimum(mouth_x, 1.3) ** 2 - 0.4)
        lips = _patch(mouth_x, mouth_y / (t["lips"] + 0.06 * gape))
        opening = _patch(mouth_x, mouth_y / (0.014 + 0.06 * gape))
        nose = _bump(x / t["nose_width"], nose_y / np.where(nose_y > 0, 0.27, 0.07))
        relief = (
            t["nose_length"] * nose
            + 0.05 * _bump((x - 1.2 * t["nose_width"]) / 0.05, (nose_y + 0.01) / 0.06)
            - 0.07 * _bump(eye_x / 0.17, eye_y / 0.11)
            + 0.03 * _bump(eye_x / 0.10, eye_y / 0.06)
            + 0.025 * _bump(eye_x / 0.25, brow_y / 0.07)
            + (t["cheeks"] + 0.02 * smile) * _bump((x - 0.38) / 0.2, (y + 0.2) / 0.18)
            + 0.045 * _bump(mouth_x, mouth_y / 0.09)
            - 0.025 * opening
            + 0.05 * _bump(x / 0.2, (y - t["chin"] - 0.13) / 0.1)
        )
        eye = _patch(eye_x / t["eye_size"], eye_y / (0.05 + 0.015 * raised))
        iris = _patch(eye_x / 0.052, eye_y / 0.06)
        albedo = (
            (1 - max(t["stubble"], 0) * _step(-y - 0.38, 0.05))
            * (1 - 0.3 * _patch(eye_x / (1.25 * t["eye_size"]), (eye_y - 0.012) / 0.075))
            * (1 + 0.85 * eye)
            * (1 - 0.85 * iris * eye)
            * (1 - 0.6 * _patch(eye_x / 0.17, brow_y / t["brow_width"]))
            * (1 - 0.5 * _patch((x - 0.06) / 0.035, (nose_y + 0.07) / 0.025))
            * (1 - 0.25 * lips)
            * (1 - 0.7 * opening)
        )
        return relief, albedo

    def _hair(self, y: Array, angle: Array, face: Array) -> Array:
        """Lay hair and an uneven skin tone over the face's relative albedo."""
        t, waves = self.traits, np.arange(1, len(self.mottling) + 1)
        mottling = (
            np.cos(1.3 * waves * (y + 1.2)) @ self.mottling @ np.cos(np.outer(waves, angle + 1))
        )
        turn = np.abs(angle)
        line = t["hairline"] - 0.45 * _step(turn - 1.15, 0.12) - 0.7 * _step(turn - 1.95, 0.08)
        hair = _step(y - line, 0.025)
        return (t["skin"] * face * (1 - hair) + t["hair"] * hair) * (1 + 0.008 * mottling)


def _step(value: Array, softness: float) -> Array:
    return 0.5 + 0.5 * np.tanh(value / (2 * softness))


def _bump(u: Array, v: Array) -> Array:
    return np.exp(-np.minimum(u**2 + v**2, 50))


def _patch(u: Array, v: Array) -> Array:
    return 1 / (1 + (u**2 + v**2) ** 3)
