"""Writes a result in the forms that other tools open. Only `formats` is light enough for the command line."""
