"""Turns whatever goes wrong in reading a label into one message."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from xml.etree.ElementTree import ParseError

from uhdseg.errors import InputError


@contextmanager
def blaming(source: str) -> Iterator[None]:
    """Readers take a file's structure on trust; whatever that raises becomes one message that names the file."""
    again = "Export it again from the program that made it."
    try:
        yield
        return
    except InputError as error:
        if str(error).startswith(source):
            raise
        problem = str(error)
    except OSError as error:
        problem = f"It cannot be read ({error.strerror or error}). Check the name."
    except UnicodeDecodeError:
        problem = "It is not UTF-8 text. Save it again as UTF-8."
    except RecursionError:
        problem = f"It is nested more deeply than any label file. {again}"
    except (json.JSONDecodeError, ParseError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        problem = f"It is damaged ({error}). {again}"
    except KeyError as error:
        problem = f"The field {error} is missing. {again}"
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        problem = f"A value is not of the kind that its format asks for ({str(error)[:200]}). {again}"
    raise InputError(f"{source}: {problem}") from None
