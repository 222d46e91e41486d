#include <cmath>
#include <vector>

#include <gmock/gmock.h>
#include <ulplab/gtest.hpp>

TEST(Accuracy, ASquareRootIsCorrectlyRounded) {
  std::vector<float> results;
  std::vector<double> references;
  for (int i = 0; i < 1000; ++i) {
    results.push_back(std::sqrt(static_cast<float>(i)));
    references.push_back(std::sqrt(static_cast<double>(i)));
  }
  EXPECT_THAT(results, ulplab::WithinUlpError(references, 0.5));
}

TEST(Accuracy, ASumOfTenthsIsOneStepOff) {
  EXPECT_EQ(ulplab::ulp_distance(0.1 + 0.2, 0.3), 1U);
  EXPECT_THAT(0.1 + 0.2, ulplab::WithinUlpDistance(0.3, 1));
}

TEST(Accuracy, NoLimitLetsANanPass) {
  const std::vector<float> results{1, NAN};
  EXPECT_FALSE(ulplab::WithinUlpError({1.0, 2.0}, 1e30)(results));
}
