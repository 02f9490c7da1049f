"""The reducer, and the edits that it makes to a case."""
