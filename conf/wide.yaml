# L1, L2 and feature selection on 200 rows of 500 columns.
data: example:wide
target: response
families:
  lasso: {degree: 1}
  ridge: {degree: 1, features: [2, 5, 10, 20, 50, 500]}
