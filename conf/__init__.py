"""YAML configurations: the demo and the worked examples."""
