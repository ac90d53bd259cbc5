"""Species networks, their input recipes and the model file. No file library is imported here."""

from ..commands import make_callable

make_callable(__name__)
