"""mplogic's own formats: net JSON, net listings, expression files and saved proofs."""
