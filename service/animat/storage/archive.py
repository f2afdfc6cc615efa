"""The export file: a ZIP of `animat.json`, which lists the animats, and each one's tables as MessagePack."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Annotated, Any

import msgspec
import numpy as np

from animat.errors import Invalid, check_name
from animat.learning.tables import Rows, Table, Tables, objects
from animat.storage.shelf import Record

FORMAT, VERSION = "animat-export", 1
MANIFEST = "animat.json"
MAX_BYTES = 1 << 30  # packed, and unpacked
MAX_ANIMATS = 100_000

Count = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]


class _Heading(msgspec.Struct):
    format: str
    version: int


class _Listed(msgspec.Struct):
    name: str
    learner: str
    learner_version: Count
    seed: Count
    tick: Annotated[int, msgspec.Meta(ge=0, le=2**62)]


class _Manifest(_Heading):
    animats: Annotated[list[_Listed], msgspec.Meta(max_length=MAX_ANIMATS)]


def write(file: IO[bytes], animats: Iterable[tuple[Record, Tables]]) -> None:
    listed: list[_Listed] = []
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for record, tables in animats:
            plain = {
                name: {column: array.tolist() for column, array in rows.items()}
                for name, rows in tables.items()
            }
            archive.writestr(f"{len(listed)}.msgpack", msgspec.msgpack.encode(plain))
            listed.append(
                _Listed(record.name, record.learner, record.learner_version, record.seed, record.tick)
            )
        archive.writestr(MANIFEST, msgspec.json.encode(_Manifest(FORMAT, VERSION, listed)))
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES or len(listed) > MAX_ANIMATS:
            raise Invalid(
                f"export: it would hold over {MAX_BYTES >> 20} MiB or {MAX_ANIMATS:,} animats, "
                "more than an import takes; export single animats, or back up the database"
            )


def read(file: IO[bytes]) -> Iterator[tuple[Record, bytes]]:
    """Each animat's record, and its tables for `unpack`."""
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise Invalid(f"import: expected at most {MAX_BYTES >> 20} MiB unpacked")
            heading = msgspec.json.decode(manifest := _member(archive, MANIFEST), type=_Heading)
            if heading.format != FORMAT or heading.version < 1:
                raise KeyError("it has another format")
            if heading.version > VERSION:
                raise Invalid(
                    f"import: the file has version {heading.version}, from a newer release of Animat; upgrade to use it"
                )
            for place, listed in enumerate(msgspec.json.decode(manifest, type=_Manifest).animats):
                check_name("import: an animat's name", listed.name)
                yield Record(0, **msgspec.structs.asdict(listed)), _member(archive, f"{place}.msgpack")
    except (
        zipfile.BadZipFile,
        zlib.error,
        KeyError,
        ValueError,
        EOFError,
        OSError,
        RuntimeError,
        OverflowError,
    ) as error:
        raise Invalid(f"import: this is not a whole export of Animat: {str(error)[:200]}") from None


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise KeyError("it is packed in another way")
    with archive.open(member) as packed:
        return packed.read(member.file_size + 1)  # with a size, so that a false header cannot fill the memory


def unpack(data: bytes, specs: Sequence[Table], older: bool = False) -> Tables:
    """As if read from the database. Raises ValueError or KeyError if they do not fit.

    Those of an `older` version of a learner may lack tables and columns, and read as a migration leaves them.
    """
    raw = msgspec.msgpack.decode(data, type=dict[str, dict[str, msgspec.Raw]])
    if older:
        raw = {spec.name: _migrated(raw.get(spec.name, {}), spec) for spec in specs}
    return {spec.name: _rows(raw[spec.name], spec) for spec in specs}


def _kinds(spec: Table) -> dict[str, type]:
    return dict.fromkeys(spec.key, int) | dict(spec.columns)


def _migrated(raw: dict[str, msgspec.Raw], spec: Table) -> dict[str, msgspec.Raw]:
    """With each column that it lacks: NULL if that is allowed, and otherwise 0, false or empty."""
    blanks = {
        name: None if name in spec.nullable else kind()
        for name, kind in _kinds(spec).items()
        if name not in raw
    }
    length = len(msgspec.msgpack.decode(next(iter(raw.values())), type=list[Any])) if raw and blanks else 0
    return raw | {
        name: msgspec.Raw(msgspec.msgpack.encode([blank] * length)) for name, blank in blanks.items()
    }


def _rows(raw: dict[str, msgspec.Raw], spec: Table) -> Rows:
    rows: Rows = {}
    for name, kind in _kinds(spec).items():
        item: Any = kind | None if name in spec.nullable else kind
        values = msgspec.msgpack.decode(raw[name], type=list[item])
        if kind is str and any("\0" in value for value in values if value):
            raise ValueError("expected text without NUL")
        rows[name] = (
            objects(values) if name in spec.nullable or kind in (str, bytes) else np.array(values, kind)
        )
        if rows[name].dtype == float and not np.isfinite(rows[name]).all():
            raise ValueError(f"expected finite numbers in {spec.name}")
    if len({len(column) for column in rows.values()}) > 1:
        raise ValueError(f"expected columns of one length in {spec.name}")
    order = np.lexsort([rows[key] for key in reversed(spec.key)]) if spec.key else slice(None)
    return {name: column[order] for name, column in rows.items()}
