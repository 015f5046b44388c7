# A default run on scikit-learn's breast cancer table.
data: example:breast_cancer
target: diagnosis
