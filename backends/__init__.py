"""The runner side: the protocol loop and the built-in backends."""
