"""Taking folders out of text that a result inherits, since they name people and machines."""

import re

_FOLDER = r"""[\\/]+ [^\s\\/:*?"<>|=] [^\n\r\t\\/:*?"<>|=]*"""
#: From a drive or a home, or else from a root or a share, up to the last separator. A separator
#: within a word, as in a date, a unit or a web address, starts no path.
_FOLDERS = re.compile(
    rf"""
    (?: file:/*(?:[A-Za-z]:)? | (?<!\w)[A-Za-z]: | (?<!\w)~ ) (?:{_FOLDER})* [\\/]+
    | (?<![\w/\\.)\]%<]) (?!(?<=:)//) (?:{_FOLDER})+ [\\/]+
    """,
    re.VERBOSE,
)


def without_folders(text: str) -> str:
    """Each absolute path, of Windows or of Unix, is cut down to its last name."""
    return _FOLDERS.sub("", text)
