#include "report/views.hpp"

#include <map>

#include "lab/text.hpp"

namespace ulplab::report {

std::string text_of(const Json& record, bool details) {
  const std::map<std::string, std::string (*)(const Json&)> views{
      {"sum", sum_view},         {"ieee", ieee_view},         {"lu", lu_view},      {"matmul", matmul_view},
      {"compare", compare_view}, {"quantize", quantize_view}, {"blame", blame_view}};
  const std::string experiment = record["experiment"];
  if (experiment == "judge") return printable(judge_view(record, details), "\t\n");
  return printable(experiment == "math" ? math_view(record, details) : views.at(experiment)(record), "\t\n");
}

}  // namespace ulplab::report
