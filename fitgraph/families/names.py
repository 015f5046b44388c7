"""The one list of the built-in families, simplest first: `rule: one_se` prefers an earlier one.

It imports none of them, so that the command's help is quick.
"""

# Each name, with the file and the class that hold the family.
FAMILY_NAMES = {
    "ridge": "ridge:Ridge",
    "lasso": "lasso:Lasso",
    "elastic_net": "lasso:ElasticNet",
    "logistic": "logistic:Logistic",
    "tree": "tree:Tree",
    "knn": "knn:Neighbors",
    "svm": "svm:Svm",
    "kernel_ridge": "kernel_ridge:KernelRidge",
    "forest": "forest:Forest",
    "boosting": "boosting:Boosting",
    "mlp": "mlp:Mlp",
    "torch_mlp": "torch_mlp:TorchMlp",
}
