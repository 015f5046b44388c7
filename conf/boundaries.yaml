# Logistic regression against an SVM on iris, with outliers and polynomial terms.
data: example:iris_with_outliers
target: species
metric: accuracy
families:
  logistic: {degree: [1, 2, 3, 6], lambda: {low: 0.01, high: 100}}
  svm: {kernel: linear, lambda: {low: 0.01, high: 100}}
