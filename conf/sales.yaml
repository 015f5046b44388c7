# Weekly sales, forward in time, where running out costs four times as much as overstock.
data: example:sales
target: units
time: week
gap: 4w
costs: {over: 1, under: 4}
families: [lasso, boosting]
trials: 3
