"""What the tests of this folder share."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
BUILD = Path(os.environ.get("GRAFT_BUILD") or ROOT / "build")


def graft(*arguments, text="", status=0, program="graft", **options):
    if program != "graft" and arguments[0] == "opt":
        arguments = arguments[1:]
    command = [BUILD / "bin" / program, *map(str, arguments)]
    done = subprocess.run(command, input=text, capture_output=True, text=True, errors="replace", timeout=600, **options)
    assert done.returncode == status, (command, done.returncode, done.stdout[-2000:], done.stderr[-2000:])
    return done


def ops_of(text):
    return re.findall(r"= \w+\.(\w+)", text)


class RulesTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def saved(self, content, name="a.rules"):
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path
