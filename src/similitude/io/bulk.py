"""Columns of a long delimited text, coded a block at a time on several threads."""

import os
import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from io import BytesIO
from itertools import islice, takewhile
from typing import Any, TextIO

import numpy as np
import pandas as pd

from similitude.arrays import Ints
from similitude.data import limits
from similitude.data.labels import natural_order
from similitude.errors import DataError
from similitude.io.formulas import unguarded

_BLOCK_CHARACTERS = 2**21
_CHUNK_BYTES = 2**25
_MOST_THREADS = 4
_USUAL_LABELS = 2**12

Parts = dict[int, list[tuple[Ints, list[str]]]]


def read_columns(
    file: TextIO, separator: str, skipped: int, count: int | None, width: int, wanted: Mapping[int, str | None]
) -> pd.DataFrame:
    """The next `count` rows, or all, of a file that stands after `skipped` rows. See `Grid.columns`."""
    parse = partial(_parse, separator=separator, count=count, width=width, usual_sizes=dict.fromkeys(wanted, 8))
    # pandas lets the first row run over, so each block gets a blank one of the right width.
    opening = separator.join(['""'] * width) + "\n"
    blocks = ((opening + block).encode() for block in (_blocks(file) if count is None else [file.read()]))
    parts: Parts = {column: [] for column in wanted}
    found: dict[int, dict[str, None]] = {column: {} for column in wanted}
    threads = min(os.cpu_count() or 1, _MOST_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        running = [pool.submit(parse, block) for block in islice(blocks, threads)]
        while running:
            running += [pool.submit(parse, block) for block in islice(blocks, 1)]
            try:
                parsed = running.pop(0).result()
            except pd.errors.ParserError as error:
                done = sum(len(codes) for codes, _ in next(iter(parts.values())))
                raise _refusal(error, skipped + done - 1) from None
            for column, what in wanted.items():
                parts[column] += parsed[column]
                found[column] |= dict.fromkeys(name for _, names in parsed[column] for name in names)
                if what:
                    limits.require_at_most(len(found[column]), limits.CLASSES, what)
        # Classes put in their final order here are not coded a second time.
        orders = [sorted(found[j], key=natural_order) if wanted[j] else list(found[j]) for j in wanted]
        return pd.DataFrame(dict(zip(wanted, pool.map(_joined, parts.values(), orders), strict=True)), copy=False)


def _blocks(file: TextIO) -> Iterator[str]:
    """Runs of whole rows, at least one. After an odd number of quotes a line's end lies inside a cell."""
    while True:
        pieces = [file.read(_BLOCK_CHARACTERS)]
        inside = '"' in pieces[0] and pieces[0].count('"') % 2 == 1
        for line in file:
            pieces.append(line)
            inside ^= line.count('"') % 2 == 1
            if not inside:
                break
        yield "".join(pieces)
        if len(pieces) == 1:
            return


def _refusal(error: Exception, before: int) -> DataError:
    """pandas' complaint, with the file's own row number. It counts lines from 1, and rows from 0."""
    cause = str(error).rpartition("C error: ")[2].strip()
    cause = re.sub(r"(line|row) (\d+)", lambda at: f"row {int(at[2]) + before + (at[1] == 'row')}", cause)
    return DataError(f"{cause}. Check the quotes and separators there.")


def _parse(block: bytes, *, separator: str, count: int | None, width: int, usual_sizes: dict[int, int]) -> Parts:
    """Columns through pandas' tokenizer as fixed-width bytes: its categories would make one label of 01 and 1.

    `usual_sizes` has the bytes to try for each wanted column, and is raised here for the blocks that follow.
    """
    while True:
        sizes = usual_sizes.copy()
        parts: Parts = {column: [] for column in sizes}
        # Every column is parsed, the unwanted ones to one byte: with `usecols`, overlong rows would get through.
        chunks = pd.read_csv(
            BytesIO(block),
            sep=r"\s+" if separator == " " else separator,
            skipinitialspace=True,
            header=None,
            names=range(width),
            index_col=False,
            nrows=None if count is None else count + 1,
            skip_blank_lines=False,
            na_filter=False,
            low_memory=False,
            dtype={column: f"S{sizes.get(column, 1)}" for column in range(width)},
            chunksize=max(2, _CHUNK_BYTES // (sum(sizes.values()) + 16 * width)),
        )
        for place, chunk in enumerate(chunks):
            cells = {j: np.ascontiguousarray(chunk[j], dtype=f"S{sizes[j]}")[place == 0 :] for j in sizes}
            if full := [j for j in sizes if cells[j].view(np.uint8)[sizes[j] - 1 :: sizes[j]].any()]:
                usual_sizes |= {column: 2 * sizes[column] for column in full}
                break
            for column in sizes:
                parts[column].append(_coded(cells[column]))
        else:
            return parts


def _joined(parts: list[tuple[Ints, list[str]]], order: list[str]) -> pd.Categorical:
    """One column from its chunks."""
    place = {name: index for index, name in enumerate(order)}
    narrow = np.min_scalar_type(-len(order) - 1)
    pieces = [np.array([place[name] for name in names], dtype=narrow).take(codes) for codes, names in parts]
    return pd.Categorical.from_codes(np.concatenate(pieces), categories=pd.Index(order, dtype=object), validate=False)


def _coded(cells: np.ndarray) -> tuple[Ints, list[str]]:
    """Code byte strings eight bytes at a time, with no Python object for a row."""
    found: Any
    first, *rest = cells.view(np.uint64).reshape(len(cells), cells.itemsize // 8).T
    codes, found = pd.factorize(first, size_hint=_USUAL_LABELS)
    words = found[:, None]
    for word in takewhile(np.any, rest):
        more, others = pd.factorize(word, size_hint=_USUAL_LABELS)
        codes, found = pd.factorize(np.asarray(codes * len(others) + more), size_hint=_USUAL_LABELS)
        words = np.column_stack([words[found // len(others)], others[found % len(others)]])
    names = [unguarded(cell.decode()) for cell in words.view(f"S{8 * words.shape[1]}").ravel().tolist()]
    return codes.astype(np.min_scalar_type(len(names))), names
