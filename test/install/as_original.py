"""A compiler launcher: as_original.py FETCHED_SOURCE FETCHED_BUILD SOURCE BUILD COMPILER ARGUMENT...

A fetched copy of Graft has the same files as the tree under test, so each is compiled as its
original, which ccache already knows. The consumer's own files are compiled as they are.
"""

import os
import sys

fetched_source, fetched_build, source, build, *command = sys.argv[1:]
if command[-1].startswith((fetched_source, fetched_build)):
    for i, word in enumerate(command):
        if command[i - 1] in ("-o", "-MF"):
            command[i] = os.path.abspath(word)
        else:
            command[i] = word.replace(fetched_source, source).replace(fetched_build, build)
    os.chdir(build)
    os.environ["CCACHE_BASEDIR"] = source
    command.insert(0, "ccache")
os.execvp(command[0], command)
