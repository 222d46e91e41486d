// The lines that the views of judge and compare share.
#pragma once

#include "lab/tensor.hpp"
#include "lab/text.hpp"
#include "report/views.hpp"

namespace ulplab::report {

// "[3, 17]", or "the result" if there is only one.
std::string place_text(const Json& index, const Json& row);

// Indented lines on the row's NaNs and infinities, and on where its errors cluster.
std::string specials_text(const Json& row);
std::string clusters_text(const Json& row);

// Indented lines on the tolerance to use, and on the one that was given.
std::string suggestion_text(const Json& row);
std::string audit_text(const Json& row);

// "rtol 1e-05 and atol 0".
std::string tolerance_text(const Json& pair);

// "a; b; c; and 2 more".
std::string names_text(const Json& names, size_t most = 3);

}  // namespace ulplab::report
