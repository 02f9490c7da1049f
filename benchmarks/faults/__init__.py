"""Faulty backends and passes, for measuring what graphparity finds."""
