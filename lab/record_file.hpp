// Records, read back. A record is data: nothing in it is ever compiled or run.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "lab/failure.hpp"
#include "lab/record.hpp"

namespace ulplab {

struct RecordFile {
  std::string name;  // Printable.
  Json record;       // It has the contract's fields, with their types.
  std::filesystem::path folder;
};

struct RecordFiles {
  std::vector<RecordFile> records;
  std::vector<std::string> passed_over;  // JSON files in a folder that are not records of an experiment.
};

// Refuses a file that is damaged, or of a later schema.
RecordFile read_record(const std::string& path);

// Each path is a record, or a folder with records anywhere below it.
RecordFiles read_records(const std::vector<std::string>& paths);

// A figure of a record: a number, "inf", "-inf" or a hex float. NaN for null.
double recorded_figure(const Json& figure);

// The subject, the format and the params, in one printable line.
std::string row_name(const Json& row);

// Gives what the work gives, and turns a detail that is missing or of the wrong type into an InputError.
template <class Work>
auto reading(const std::string& name, const Work& work) {
  try {
    return work();
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();  // After the library's own code, in brackets.
    throw InputError("{}: the record is damaged: {}", name, cause.substr(cause.find(']') + 2, 200));
  } catch (const InputError& error) {
    throw InputError("{}: the record is damaged: {}", name, error.what());
  }
}

}  // namespace ulplab
