// The conforming ways to compute an operation, and the likely faults.
#pragma once

#include <set>
#include <vector>

#include "experiments/judge/problem.hpp"

namespace ulplab::judge {

// What the choice of recipes depends on.
struct Traits {
  Format input;
  Format output;
  Model model;
  Format working = f32;
  size_t length = 0;   // Of its last sum; 0 if it has none.
  size_t results = 1;  // In a row.
  size_t rows = 1;
  bool products = false;
  bool stored_fp8 = false;   // Each of those takes two arrays of FP8, as they are.
  bool dequantises = false;  // Some has factors with their scales in them, which no tensor core takes.
  bool scans = false;
  bool narrow = false;            // Some step of the reference is narrower than the working format.
  graph::Type unit;               // The format of a tensor core that conforms.
  std::vector<Mistake> mistakes;  // Formulas 1, 2 and so on.
};

// What a loop leaves out if it takes only whole tiles, or stops one tile early.
std::set<size_t> tails_of(size_t length);

// For a graph: its orders of summation, and all the faults.
std::vector<Recipe> graph_recipes(const Traits& traits);

// A conforming recipe with every step in the working format.
Recipe plain_recipe(std::string name, const Traits& traits);

// Adds the faults that any operation may have, as changes to the first recipe.
void add_common_faults(const Traits& traits, std::vector<Recipe>& recipes);

}  // namespace ulplab::judge
