"""The expression reader: from text to tokens, statements, syntax trees and sympy expressions."""
