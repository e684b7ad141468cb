"""Whole jobs, shared by the command line, the Python calls and the editor."""
