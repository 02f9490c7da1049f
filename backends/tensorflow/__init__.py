"""TensorFlow: eager, as a graph, and under XLA."""
