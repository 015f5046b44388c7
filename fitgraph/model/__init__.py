"""What a shipped model needs to turn raw rows into predictions.

This folder and `families/` are copied into every saved model, so they import only each other,
`core.arrays` and `core.errors`, by relative name.
"""
