"""A user's own species codes."""

from __future__ import annotations

from pathlib import Path

from ..jobs.errors import InputError
from ..tables.table import read_tables
from .species import SpeciesNames, name_key

_VOCABULARY = {
    "code": ["code,kürzel,kuerzel,abbreviation,id,value,written"],
    "species": ["species,scientific name,baumart,essence,espèce", "name"],
}


def species_names(codes: Path | None) -> SpeciesNames:
    if codes is None:
        return SpeciesNames()
    table, builtin = read_tables(codes, "table of species codes", _VOCABULARY)[0], SpeciesNames()
    table.column("code"), table.column("species")
    own: dict[str, str] = {}
    for row in table.rows:
        code, written = table.text(row, "code"), table.text(row, "species")
        if not code or not written:
            raise InputError(f"{table.place(row)} needs both a code and a species. Fill it in.")
        resolved = builtin.resolve(written)
        if resolved.ambiguous:
            raise InputError(f"{table.place(row)}: {resolved}. Write its scientific name.")
        species = builtin.name_or_written(written)
        if own.setdefault(name_key(code), species) != species:
            raise InputError(f"{table.place(row)} gives '{code}' a second meaning. Keep one.")
    return SpeciesNames(own)
