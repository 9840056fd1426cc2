"""Turn a public data set, in its folders as distributed, into the scripts' .npz file."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

from skmultilinear.datasets import load_image_folder


def pointing04(folder):
    """Each face is cut out by the box in its text file: the centre, the width and the height."""
    pattern = r"persone?(?P<person>\d\d)(?P<series>\d)\d\d(?P<tilt>[+-]\d+)(?P<view>[+-]\d+)\.jpg"
    data, faces = load_image_folder(folder, pattern), []
    for image, path in zip(data.images, data.paths, strict=True):
        x, y, width, height = map(int, Path(path).with_suffix(".txt").read_text().split()[-4:])
        left, top = x - width / 2, y - height / 2
        box = np.clip([left, top, left + width, top + height], 0, image.shape[::-1] * 2).tolist()
        faces.append(shrunk(image, 64, 56, box))
    return faces, data


def yale_b(folder):
    """The cropped images of Extended Yale B."""
    light = r"(?P<illumination>A(?P<azimuth>[+-]\d+)E(?P<elevation>[+-]\d+))"
    data = load_image_folder(folder, rf"yaleB(?P<person>\d+)_P00{light}\.pgm")
    return [shrunk(image, 48, 42) for image in data.images], data


def cmu_faces(folder):
    """The middle one of each photograph's three sizes."""
    pattern = r"(?P<person>[^_]+)_(?P<view>[^_]+)_(?P<expression>[^_]+)_(?P<eyes>[^_]+)_2\.pgm"
    data = load_image_folder(folder, pattern)
    return data.images, data


def coil20(folder):
    """The processed images, with the views in degrees."""
    pattern, degrees = r"obj(?P<object>\d+)__(?P<view>\d+)\.png", lambda number: 5 * int(number)
    data = load_image_folder(folder, pattern, target="object", converters={"view": degrees})
    return [shrunk(image, 32, 32) for image in data.images], data


def shrunk(image, height, width, box=None):
    return np.asarray(Image.fromarray(image).resize((width, height), Image.Resampling.BOX, box))


BUILDERS = {builder.__name__: builder for builder in (pointing04, yale_b, cmu_faces, coil20)}


def build(name, folder, output):
    images, data = BUILDERS[name](folder)
    table = data.target.to_frame().join(data.factors)
    table = table.sort_values(list(table))
    Path(output).mkdir(parents=True, exist_ok=True)
    arrays = {"images": np.array(images)[table.index], **table.to_dict("list")}
    np.savez_compressed(Path(output, f"{name}.npz"), **arrays)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=BUILDERS)
    parser.add_argument("folder", help="the unpacked data set")
    parser.add_argument("output", help="the folder of .npz files")
    build(**vars(parser.parse_args()))
