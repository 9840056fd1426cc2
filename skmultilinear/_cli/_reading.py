"""From the command line's folders and tables to samples and labels."""

import warnings
from argparse import Namespace
from pathlib import Path
from typing import Any
from unicodedata import normalize

import pandas as pd
from sklearn.utils import Bunch

from skmultilinear._cli._text import counted, report
from skmultilinear._labels import kind
from skmultilinear.datasets import load_image_folder


def read_folder(folder: str | None, arguments: Namespace, **options: Any) -> Bunch:
    """The images, with the labels that the options point to."""
    if folder is None and arguments.labels is None:
        raise ValueError("Give a folder of images, or a table of them with --labels.")
    if folder is not None and Path(folder).is_file():
        raise ValueError(
            f"{folder} is a file. Give a folder of images, and any table with --labels."
        )
    names = {name: getattr(arguments, name) for name in ("pattern", "labels", "encoding", "target")}
    return load_image_folder(folder or arguments.labels.parent, **names, **options)


def read_texts(folder: str | None, arguments: Namespace, **options: Any) -> Bunch:
    """The same, with every label as text. Images that got no label are reported."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* Copies leak across folds")  # there are none here
        data = read_folder(folder, arguments, converters={"*": lambda text: text}, **options)
    if (is_blank := data.target.isna() | (data.target == "")).any():
        raise ValueError(
            f"{data.paths[is_blank.argmax()]} has no {data.target.name}. Make that group required."
        )
    suffixes = {file.suffix.lower() for file in data.paths}
    if left := [
        f for f in data.skipped if f.suffix.lower() in suffixes and not f.name.startswith(".")
    ]:
        report(
            "warning", f"{counted(len(left), 'image')} without a label left out, such as {left[0]}."
        )
    return data


def typed(texts: pd.Series) -> pd.Series:
    """A factor's labels as numbers, if they all spell one."""
    numbers = pd.to_numeric(texts, errors="coerce")
    is_faithful = (numbers.abs() < 2**53).sum() == texts.notna().sum()
    return numbers if is_faithful else texts


def like(texts: pd.Series, levels: pd.Index, what: str) -> pd.Series:
    """Texts as labels of the type of some levels. Python may have fitted the model on any."""
    labels, usual = levels.tolist(), kind(levels)
    known = {normalize("NFC", str(own)): own for own in labels} | {str(own): own for own in labels}

    def convert(text: Any) -> Any:
        if pd.isna(text) or text in known or usual in ("string", "empty"):
            return known.get(text, text)
        if usual == "number" and not pd.isna(number := pd.to_numeric(text, errors="coerce")):
            return number
        raise ValueError(
            f"The model's {what} are like {labels[0]!r}, and {text!r} is not. Write it in that "
            "form."
        )

    return pd.Series(list(map(convert, texts)), texts.index, object).infer_objects()
