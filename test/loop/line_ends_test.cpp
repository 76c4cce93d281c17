#include <doctest/doctest.h>

#include <graft/loop/parse.hpp>

namespace graft::loop {

TEST_CASE("the lines of a kernel may end in LF, CRLF or CR") {
  for (const std::string end : {"\n", "\r\n", "\r"}) {
    const std::string head = "\xEF\xBB\xBF// A comment." + end + "kernel k {" + end + end;
    ParseError error;
    CHECK(parse_funcs(head + "  size n // Another." + end + "}", error).value().size() == 1);
    CHECK(!parse_funcs(head + "  y[0] = 1" + end + "}", error));
    CHECK(error.line == 4);
    CHECK(error.column == 3);
  }
}

}  // namespace graft::loop
