"""Side-by-side measurements. docs/performance.md and docs/method.md hold the current figures."""
