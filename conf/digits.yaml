# Hidden units against epochs: overfitting against overtraining.
data: example:smudged_digits
target: digit
validation: holdout
families:
  mlp:
    width: [4, 16, 64, 256]
    layers: 1
    lambda: [0, 0.1, 1]
    learning_rate: 0.003
    epochs: [1, 2, 3, 5, 8, 12, 20, 30, 50, 80, 120]
    scale: common
# For input noise:           augment: {noise: [0, 0.3]}
# For dropout (torch extra): write torch_mlp for mlp, and add dropout: [0, 0.3]
