# Learning curves of logistic regression and a tree: where they cross.
data: example:crossing
target: bought
families:
  logistic: {degree: 1}
  tree: {}
