"""doxygen_filter.py HEADER: prints it with its opening comment marked as the file's documentation."""

import re
import sys
from pathlib import Path


def as_documentation(opening: re.Match[str]) -> str:
    # Markdown wants four spaces before code, and the headers indent their examples by two.
    comment = re.sub(r"(?m)^//   ", "//       ", opening[0])
    comment = re.sub(r"(?m)^//", "///", comment)
    # The extra line takes the place of `#pragma once`, so that line numbers stay right.
    return "/// @file\n" + comment.replace("#pragma once\n", "")


print(re.sub(r"\A(//.*\n)+#pragma once\n", as_documentation, Path(sys.argv[1]).read_text(encoding="utf-8")), end="")
