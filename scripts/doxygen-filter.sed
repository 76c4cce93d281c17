# Marks a header's opening comment as the file's documentation, for `make docs`.
1,/^#pragma once/ {
  # Markdown wants four spaces before code, and the headers indent their examples by two.
  s,^//   ,//       ,
  s,^//,///,
  # This line makes room for the next, so that line numbers stay right.
  /^#pragma once/d
}
1s,^,/// @file\n,
