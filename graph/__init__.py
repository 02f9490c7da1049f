"""What a case is and what it means: tensors, ops, the case file, the reference and the optimizer."""
