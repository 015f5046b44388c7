# Tree pruning, before growth (depth, min_leaf) and after it (lambda).
data: example:diabetes
target: progression
families:
  tree:
    depth: {low: 1, high: 12}
    min_leaf: [1, 3]
    lambda: [0, 3, 10, 30, 60, 100, 200, 400, 1000]
