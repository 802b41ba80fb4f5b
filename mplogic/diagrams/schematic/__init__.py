"""The schematic of a net as a scene: symbols, wires, labels and the legend."""
