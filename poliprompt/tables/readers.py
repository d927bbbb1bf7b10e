"""A reader for each format but CSV. Each yields an empty table, then batches of text columns."""

import json
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from poliprompt.errors import InputError, some, suggest
from poliprompt.tables.cells import cast_to_text, cell_text, text_array
from poliprompt.tables.decoding import open_text
from poliprompt.tables.layout import SAMPLE_ROWS, Request, find_column, header_position, is_blank
from poliprompt.tables.paths import TEXT_FILES
from poliprompt.tables.storage import check_unpacked, open_file, size_of, suffixes

BATCH_ROWS = 200
LABELLED_ROWS = 100_000  # many, because each step starts again at the top of a Stata or SPSS file


def _tables(chosen: dict[str, int], rows: Iterable[Sequence[Any]]) -> Iterator[pa.Table]:
    remaining = iter(rows)
    for batch in chain([[]], iter(lambda: list(islice(remaining, BATCH_ROWS)), [])):
        yield pa.table({name: text_array([row[n] for row in batch]) for name, n in chosen.items()})


def read_folder(request: Request) -> Iterator[pa.Table]:
    folder = Path(request.path)
    names = sorted(
        file.relative_to(folder).as_posix() for file in folder.glob(TEXT_FILES) if file.is_file()
    )
    if not names:
        suffix = max((file.suffix for file in folder.iterdir()), key=len, default="") or ".csv"
        raise InputError(
            f"The folder {folder} holds no .txt files. "
            f"For tables in shards, give a glob such as {folder / '*'}{suffix}."
        )

    def row(name: str) -> tuple[str, str]:
        with open_text(str(folder / name), request.encoding) as file:
            return name[: -len(".txt")], file.read().lstrip("\ufeff")

    yield from _tables(request.choose(["id", "text"]), map(row, names))


def read_json_lines(request: Request) -> Iterator[pa.Table]:
    # A record may leave a key out, so the first records need not name every column.
    keys: dict[str, None] = {}
    for number, record in enumerate(_records(request)):
        if request.names_only and number >= 10_000:
            break
        if not record.keys() <= keys.keys():
            keys |= dict.fromkeys(record)
            if request.columns and all(find_column(name, keys) for name in request.columns):
                break
    names = list(keys or request.columns or [])
    rows = ([record.get(name) for name in names] for record in _records(request))
    yield from _tables(request.choose(names), rows)


def _records(request: Request) -> Iterator[dict[str, Any]]:
    with open_text(request.path, request.encoding) as file:
        for number, line in enumerate(file, 1):
            if not (line := line.lstrip("\ufeff \t\r\n")):
                continue
            is_array = number == 1 and line.startswith("[")
            try:
                records = json.loads(line + file.read()) if is_array else [json.loads(line)]
                problem = "" if all(isinstance(r, dict) for r in records) else "Not an object"
            except json.JSONDecodeError as error:
                problem, number = error.msg, error.lineno if is_array else number
            if problem:
                raise InputError(
                    f"{request.path}, line {number}: {problem}. "
                    'Each line should be one JSON object, such as {"id": 1, "text": "..."}.'
                )
            yield from records


def read_parquet(request: Request) -> Iterator[pa.Table]:
    import pyarrow.parquet as pq

    with open_file(request.path) as file:
        size = size_of(file)
        source = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        groups = map(source.metadata.row_group, range(source.num_row_groups))
        check_unpacked(request.path, size, sum(group.total_byte_size for group in groups))
        names = source.schema_arrow.names
        chosen = request.choose(names)
        yield from _tables(chosen, [])
        for batch in source.iter_batches(1000, columns=list({names[n] for n in chosen.values()})):
            yield pa.table({name: cast_to_text(batch[names[n]]) for name, n in chosen.items()})


def read_workbook(request: Request) -> Iterator[pa.Table]:
    from python_calamine import CalamineError, CalamineWorkbook

    with open_file(request.path) as file:
        if zipfile.is_zipfile(file):
            unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            check_unpacked(request.path, size_of(file), unpacked)
        file.seek(0)
        try:
            sheet = _sheet(CalamineWorkbook.from_filelike(file), request)
        except CalamineError as error:
            raise ValueError(error) from None
    header, rows = _header(sheet, request.path)
    body = (row for row in rows if len(header) == 1 or not is_blank(row))
    yield from _tables(request.choose(header), body)


def _sheet(book: Any, request: Request) -> Any:
    from python_calamine import SheetVisibleEnum

    names = book.sheet_names
    if request.sheet is not None:
        if not (name := find_column(request.sheet, names)):
            hint = suggest(request.sheet, names)
            raise InputError(f"{request.path} has no sheet {request.sheet!r}. {hint}")
        return book.get_sheet_by_name(name, load_merged_cells=False)
    shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in shown or names]
    used = [sheet for sheet in sheets if sheet.height] or sheets[:1]
    if not used[1:]:
        return used[0]
    # Beside notes or a codebook, the data is the one sheet with a text column, or the one table.
    with_text = [sheet for sheet in used if find_column("text", _header(sheet, request.path)[0])]
    longest = max(sheet.height for sheet in used)
    likely = with_text or [sheet for sheet in used if sheet.width > 1 or sheet.height == longest]
    if likely[1:]:
        listed = some((sheet.name for sheet in used), 30)
        raise InputError(f"{request.path} has data in the sheets {listed}. Set `sheet` to one.")
    return likely[0]


def _header(sheet: Any, path: str) -> tuple[list[str], Iterator[list[str]]]:
    """A sheet's header, and the rows below it."""
    rows = ([cell_text(cell) for cell in row] for row in sheet.iter_rows())
    sample = list(islice(rows, SAMPLE_ROWS))
    position = header_position(sample, path)
    return sample[position], chain(sample[position + 1 :], rows)


def read_labelled(request: Request) -> Iterator[pa.Table]:
    """Stata and SPSS."""
    import pyreadstat

    def read(**options: Any) -> Any:
        stata = suffixes(request.path)[0] == ".dta"
        reader: Any = pyreadstat.read_dta if stata else pyreadstat.read_sav
        try:
            with open_file(request.path) as file:
                return reader(file, encoding=request.encoding, output_format="dict", **options)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
            raise ValueError(error) from None

    def texts(name: str, values: Sequence[Any]) -> pa.Array:
        if about.readstat_variable_types[name] == "float":  # so that 0.1 is not 0.10000000149
            values = [float(str(value)) for value in np.array(values, np.float32)]
        labels = about.variable_value_labels.get(name, {})
        return text_array([labels.get(value, value) for value in values])

    about = read(metadataonly=True)[1]
    chosen = request.choose(about.column_names)
    yield from _tables(chosen, [])
    sources = {name: about.column_names[n] for name, n in chosen.items()}
    step = LABELLED_ROWS
    for offset in count(0, step):
        values = read(usecols=list(set(sources.values())), row_offset=offset, row_limit=step)[0]
        table = pa.table({name: texts(source, values[source]) for name, source in sources.items()})
        yield table
        if len(table) < step:
            return
