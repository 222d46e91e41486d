// What MATLAB and Octave print or save in forms whose numbers are not the array's values in order.
#pragma once

#include "lab/read/text.hpp"

namespace ulplab::read {

// It must see every line, comments and skipped lines too: no option makes such a text right.
class MatlabGuard {
 public:
  void check(const Line& line, const Numbers& numbers);

 private:
  size_t last_name_ = 0;  // The line of Octave's "# name:".
  int variables_ = 0;
};

}  // namespace ulplab::read
