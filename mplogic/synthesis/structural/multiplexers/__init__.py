"""Recovering multiplexer networks, such as shifters and the read ports of a register file, and sharing their trees."""
