"""Train and test splits of public data sets, which are read from a folder of .npz files."""

from dataclasses import dataclass, field

import numpy as np
from common import TRAINED_ANGLES, has, read_npz
from scipy import ndimage


@dataclass
class Split:
    source: str
    folds: object
    factors: list = field(default_factory=lambda: ["view"])
    rows: str | None = None
    target: str = "person"
    spoil: object = None  # changes each probe in place

    def load(self, folder):
        """The samples, the target, the factors, and a list of (train, test) masks."""
        samples, t = read_npz(f"{folder}/{self.source}.npz")
        t = t.query(self.rows) if self.rows else t
        samples, t = samples[t.index].astype(float), t.reset_index(drop=True)
        folds = [tuple(map(np.asarray, fold)) for fold in self.folds(t)]
        if self.spoil:
            rng, objects = np.random.default_rng(0), read_npz(f"{folder}/coil20.npz")[0]
            for row in np.flatnonzero(folds[0][1]):
                self.spoil(samples[row], rng, objects)
        names = t[self.factors]
        if self.source == "pie":  # the numbers of its cameras and flashes are in no order
            names = names.astype(str)
        return samples, t[self.target], names, folds


def available(splits, folder):
    """The splits whose files are in the folder. COIL's objects cover the spoiled probes."""
    return {
        name: split
        for name, split in splits.items()
        if has(folder, split.source) and (not split.spoil or has(folder, "coil20"))
    }


def rest(*trained):
    return [(mask, ~mask) for mask in trained]


def inner_views(t):
    return rest(*(t.view != view for view in np.unique(t.view)[1:-1]))


def lit_within(t, degrees):
    cosine = np.cos(np.radians(t.azimuth)) * np.cos(np.radians(t.elevation))
    return cosine >= np.cos(np.radians(degrees))


def lights_between(low, high):
    return lambda t: [(lit_within(t, 25.5), lit_within(t, high) & ~lit_within(t, low))]


def eight_lights(t):
    number = t.illumination.rank(method="dense") - 1
    return rest(number % 8 == 1, number % 8 == 6)


def long_tail(t, target, usable=True):
    """Targets keep 1, 2, 4, 8 or 16 random samples, and are tested on those that none keeps."""
    lots = t.assign(lot=np.random.default_rng(0).random(len(t))).lot
    turn = lots[usable & (lots >= 0)].groupby(t[target]).rank().reindex(t.index)
    return [(turn <= 2 ** (t[target] % 5), turn > 16)]


def pie_singles(t):
    lit = t.light % 6 == 2
    return [((lit & (t.person % 2 == 0)) | ((t.pose == 27) & (t.light == 8)), ~lit)]


def cmu_singles(t):
    neutral, few = t.expression == "neutral", t.person.rank(method="dense") % 2 == 0
    return [(neutral & (~few | ((t.view == "straight") & (t.eyes == "open"))), ~neutral)]


def resized(picture, height, width):
    rows, columns = (np.linspace(0, len(picture) - 1, n).astype(int) for n in (height, width))
    return picture[np.ix_(rows, columns)]


def cover_a_square(image, rng, objects):
    side = round(np.sqrt(0.3 * image.size))
    top, left = (rng.integers(n - side + 1) for n in image.shape)
    image[top : top + side, left : left + side] = resized(rng.choice(objects), side, side)


def cover_the_mouth(image, rng, objects):
    lower = image[round(0.6 * len(image)) :]
    lower[:] = resized(rng.choice(objects)[8:24, 8:24], *lower.shape)


def misalign(image, rng, _):
    turned = ndimage.rotate(image, rng.uniform(-10, 10), reshape=False, order=1, mode="nearest")
    image[:] = ndimage.shift(turned, rng.uniform(-0.1, 0.1, 2) * image.shape, mode="nearest")


LEVEL, POSED = "abs(tilt) <= 30", ["view", "tilt", "series"]
LIGHT, LIT, PIE = ["illumination"], ["view", "illumination"], ["pose", "light"]
CMU, SEVEN_FLASHES = ["view", "expression", "eyes"], "part == 'illum' and light % 3 == 2"
SPEAKER, SUBJECT = ["speaker"], ["subject"]

# These informed the design.
NEAR = {
    "Pointing, view out": Split("pointing04", inner_views, ["view", "series"], "tilt == 0"),
    "Pointing, between": Split(
        "pointing04",
        lambda t: [((t.view % 45 == 0) & (t.tilt % 30 == 0), t.view % 45 != 0)],
        POSED,
        LEVEL,
    ),
    "Pointing, other day": Split(
        "pointing04", lambda t: rest(t.series == 1, t.series == 2), ["view", "tilt"], LEVEL
    ),
    "Yale B, side light": Split("yale_b", lights_between(25.5, 78), LIGHT),
    "Yale B, 8 lights": Split("yale_b", eight_lights, LIGHT),
    "COIL, 6 views": Split("coil20", lambda t: rest(t.view % 60 == 0), target="object"),
    "lit heads": Split("heads_lit", lambda t: rest(t.view.isin(TRAINED_ANGLES)), LIT),
    "turning heads": Split("heads_turning", inner_views),
}
FAR = {
    "Pointing, outward": Split(
        "pointing04", lambda t: rest(t.view.abs() <= 30), ["view", "series"], "tilt == 0"
    ),
    "heads, outward": Split(
        "heads_turning", lambda t: rest(t.view.abs() <= 20), rows="abs(view) <= 60"
    ),
    "UMIST, outward": Split("umist", lambda t: rest(t.frame < 12, t.frame > 6), ["frame"]),
    "Yale B, dark": Split("yale_b", lights_between(78, 180), LIGHT),
    "Yale B, covered": Split("yale_b", lights_between(25.5, 50), LIGHT, spoil=cover_a_square),
    "PIE, new poses": Split("pie", lambda t: rest(t.pose.isin([5, 27])), PIE, SEVEN_FLASHES),
}
UNEVEN = {
    "heads, singles": Split(
        "heads_turning",
        lambda t: [((t.view == 0) | ((t.view % 20 == 0) & (t.person < 44)), t.view % 20 != 0)],
    ),
    "PIE, singles": Split("pie", pie_singles, PIE, SEVEN_FLASHES),
    "Pointing, windows": Split(
        "pointing04",
        lambda t: rest((t.view - 15 * (t.person % 9 - 4)).abs() <= 30),
        ["view", "tilt"],
        "series == 1 and abs(tilt) <= 15",
    ),
    "Yale B, long tail": Split(
        "yale_b", lambda t: long_tail(t, "person", lit_within(t, 78)), LIGHT
    ),
}
FEATURES = {
    "vowels": Split("vowel", lambda t: rest(t.speaker < 8), SPEAKER, target="vowel"),
    "letters": Split("isolet", lambda t: rest(t.group != 5), SPEAKER, target="letter"),
    "digits": Split(
        "spoken_digits",
        lambda t: rest(*(t.speaker % 3 != k for k in range(3))),
        SPEAKER,
        target="digit",
    ),
    "gestures": Split(
        "myo",
        lambda t: rest(*(t.subject % 3 != k for k in range(3))),
        SUBJECT,
        "session == 0",
        "gesture",
    ),
}

# These were fixed before the design, and are run only to report on it. Tune nothing on them.
RESERVED_NEAR = {
    "UMIST, every sixth": Split("umist", lambda t: rest(t.frame % 6 == 0), ["frame"]),
    "PIE, three flashes": Split(
        "pie", lambda t: [(t.light % 7 == 2, t.light % 7 == 5)], PIE, "part == 'illum'"
    ),
    "PIE, expressions": Split(
        "pie",
        lambda t: [(t.part == "expression", (t.part == "talking") & (t.index % 3 == 0))],
        ["pose"],
    ),
    "COIL, 8 views": Split("coil20", lambda t: rest(t.view % 45 == 20), target="object"),
}
RESERVED_FAR = {
    "CMU, sunglasses": Split(
        "cmu_faces",
        lambda t: [((t.eyes == "open") & t.view.isin(["straight", "up"]), t.eyes != "open")],
        ["view", "expression"],
    ),
    "COIL, one side": Split("coil20", lambda t: rest(t.view <= 60), target="object"),
    "Pointing, tilted": Split(
        "pointing04", lambda t: [(t.tilt.abs() <= 15, t.tilt.abs() == 60)], POSED, "abs(view) <= 45"
    ),
    "lit heads, other side": Split(
        "heads_lit",
        lambda t: [((t.view < 0) & (t.illumination < 0), (t.view > 0) & (t.illumination > 0))],
        LIT,
        f"view in {TRAINED_ANGLES}",
    ),
    "PIE, mouth covered": Split(
        "pie",
        lambda t: [(t.light % 7 == 2, t.light % 7 == 5)],
        ["light"],
        "part == 'illum' and pose == 27",
        spoil=cover_the_mouth,
    ),
    "Yale B, misaligned": Split("yale_b", lights_between(25.5, 50), LIGHT, spoil=misalign),
}
RESERVED_UNEVEN = {
    "COIL, long tail": Split("coil20", lambda t: long_tail(t, "object"), target="object"),
    "UMIST, windows": Split(
        "umist", lambda t: rest((t.frame - 4 * (t.person % 5) - 1).abs() <= 3), ["frame"]
    ),
    "CMU, singles": Split("cmu_faces", cmu_singles, ["view", "eyes"]),
    "lit heads, long tail": Split(
        "heads_lit", lambda t: long_tail(t, "person"), LIT, f"view in {TRAINED_ANGLES}"
    ),
}
RESERVED_FEATURES = {
    "vowels, reversed": Split("vowel", lambda t: rest(t.speaker >= 8), SPEAKER, target="vowel"),
    "letters, 8 speakers": Split(
        "isolet", lambda t: [(t.speaker <= 8, t.group == 2)], SPEAKER, target="letter"
    ),
    "digits, 3 speakers": Split(
        "spoken_digits", lambda t: rest(t.speaker < 3, t.speaker >= 3), SPEAKER, target="digit"
    ),
    "gestures, later": Split(
        "myo", lambda t: [(t.session == 1, t.session == 2)], SUBJECT, target="gesture"
    ),
}

SUITES = {
    "near": NEAR,
    "far": FAR,
    "uneven": UNEVEN,
    "features": FEATURES,
    "reserved-near": RESERVED_NEAR,
    "reserved-far": RESERVED_FAR,
    "reserved-uneven": RESERVED_UNEVEN,
    "reserved-features": RESERVED_FEATURES,
}
