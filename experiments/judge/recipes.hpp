// The honest ways to compute an operation, and the likely faults.
#pragma once

#include <vector>

#include "kernels/judge/evaluator.hpp"

namespace ulplab::judge {

// What is honest for inputs and an output in these formats.
Honesty honesty_for(Format input, Format output);

// Another formula for the operation, or a formula for another.
struct Mistake {
  std::string name;
  bool systematic;
  bool honest = false;  // No mistake, but as good as the definition.
};

// What the choice of recipes depends on.
struct Traits {
  Format input;
  Format output;
  size_t length = 0;   // Of its sums; 0 if it has none.
  size_t results = 1;  // In a lane, or in all if a lane has one.
  size_t rows = 1;     // The lanes, if each has several results.
  bool products = false;
  bool scans = false;
  std::vector<Mistake> mistakes;  // Formulas 1, 2 and so on.
};

// For a program: its orders of summation, and all the faults.
std::vector<Recipe> program_recipes(const Traits& traits);

// An honest recipe with every step in the working format.
Recipe plain_recipe(std::string name, const Traits& traits);

// Adds the faults that any operation may have, as changes to the first recipe.
void add_common_faults(const Traits& traits, std::vector<Recipe>& recipes);

}  // namespace ulplab::judge
