"""Writes docs/settings.md and the examples' figures."""

from pathlib import Path
from typing import Literal, get_args, get_origin

import fitgraph
from fitgraph.settings.definition import Settings
from fitgraph.settings.file import read_settings_file

DOCS = Path(__file__).parent
FIGURES = {
    "curve": ["ridge_degree", "fit"],
    "sales": ["residuals"],
    "digits": ["mlp_width", "mlp_map"],
    "pruning": ["tree_depth", "tree_map"],
    "boundaries": ["fit_by_family"],
    "learning": ["learning_curves"],
    "wide": ["ridge_features", "lasso_lambda"],
}
INTRODUCTION = """# Settings

A setting has one name as YAML key, keyword and flag: `test_size`, `--test-size`. Flags beat the file. In a flag,
a list is comma-separated and a mapping is inline YAML. A path in a file is relative to that file. An unknown
setting, or one that would do nothing, is an error.

```sh
fitgraph run example:diabetes --target progression --families '{ridge: {degree: [1, 2]}}' --rule one_se
```

This page is made from the settings model by `docs/generate.py`.

| setting | meaning | values | default |
|---|---|---|---|
"""


def settings_page():
    rows = []
    for name, field in Settings.model_fields.items():
        options = [part for part in (field.annotation, *get_args(field.annotation)) if get_origin(part) is Literal]
        values = ", ".join(f"`{str(value).lower()}`" for part in options for value in get_args(part))
        default = "required" if field.is_required() else "" if field.default in (None, [], {}) else f"`{field.default}`"
        rows.append(f"| `{name}` | {field.description} | {values} | {default.lower()} |\n")
    return INTRODUCTION + "".join(rows)


def run_example(name, **changes):
    return fitgraph.select(**read_settings_file(DOCS.parent / "conf" / f"{name}.yaml") | changes)


if __name__ == "__main__":
    (DOCS / "settings.md").write_text(settings_page(), encoding="utf-8")
    for example, names in FIGURES.items():
        print(f"\n{example}\n{(result := run_example(example))}")
        for figure in names:
            (DOCS / f"figures/{example}-{figure}.png").write_bytes(result.figures.image(figure, "png"))
