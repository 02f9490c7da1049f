"""The real Arm NN, through PyArmNN in an interpreter of its own."""
