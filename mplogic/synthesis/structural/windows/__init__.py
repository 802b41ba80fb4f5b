"""Windows for resubstitution: divisors, signatures, don't cares, and fitting threshold functions to them."""
