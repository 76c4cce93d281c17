// The one copy of Boost.JSON's code, for the Paddle reader and the command's report.
#include <boost/json/src.hpp>
