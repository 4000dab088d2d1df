"""Lists, learning curves and ratings over folders of recordings. It needs no station and no device.

    library = Library([Path("recordings")])
    library.refresh()
    for entry in library.entries(task="suturing").entries:
        print(entry.participant, entry.grades)

A recording is known by its `uid`, since its name is unique only within one station. Every method may be
called from any thread, and raises InputError with a message fit to show.
"""

from halsted.library.aside import aside
from halsted.library.library import Library
from halsted.library.roster import Person, Roster
from halsted.library.views import Attempt, DiskUse, Entry, Page, Queue, Shortfall, Standing, ToRate

__all__ = [
    "Attempt",
    "DiskUse",
    "Entry",
    "Library",
    "Page",
    "Person",
    "Queue",
    "Roster",
    "Shortfall",
    "Standing",
    "ToRate",
    "aside",
]
