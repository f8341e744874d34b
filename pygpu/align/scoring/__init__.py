"""From the scoring options to a substitution matrix and affine gap costs."""
