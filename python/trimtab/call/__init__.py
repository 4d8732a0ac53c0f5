"""Runs a function as a trial: `python -m trimtab.call MODULE:FUNCTION`. It needs the standard library only."""
