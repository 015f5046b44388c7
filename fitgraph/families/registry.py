"""The built-in families, simplest first: `rule: one_se` prefers an earlier one."""

from .base import Family
from .boosting import Boosting
from .forest import Forest
from .knn import Neighbors
from .lasso import ElasticNet, Lasso
from .logistic import Logistic
from .mlp import Mlp
from .ridge import Ridge
from .svm import Svm
from .torch_mlp import TorchMlp
from .tree import Tree

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in [
        Ridge(),
        Lasso(),
        ElasticNet(),
        Logistic(),
        Tree(),
        Neighbors(),
        Svm(),
        Forest(),
        Boosting(),
        Mlp(),
        TorchMlp(),
    ]
}
