# Polynomial degree and lambda on a noisy curve.
data: example:curve
target: y
families:
  ridge: {degree: {low: 1, high: 15}}
