"""Damage to a journal's file."""

import sqlite3
from contextlib import closing


def spoil(state, table, choose):
    """Overwrite the pages of a table that `choose` picks, given the root and the leaves in order."""
    path = state / "journal.sqlite"
    data = bytearray(path.read_bytes())
    with closing(sqlite3.connect(path)) as db:
        (root,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", (table,)).fetchone()

    def leaves(number):
        page = data[(number - 1) * 1024 : number * 1024]
        if page[0] in (10, 13):
            return [number]
        cells = [int.from_bytes(page[12 + 2 * n : 14 + 2 * n]) for n in range(int.from_bytes(page[3:5]))]
        return [leaf for place in (*cells, 8) for leaf in leaves(int.from_bytes(page[place : place + 4]))]

    for number in choose(root, leaves(root)):
        data[(number - 1) * 1024 : number * 1024] = b"?" * 1024
    path.write_bytes(data)
