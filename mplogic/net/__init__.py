"""The net data model: units, synapses, validation and costs."""
